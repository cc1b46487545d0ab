import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ReportJson } from '../../report/json.js';
import { ReportSection, type Section, symbolAt } from '../ui/blocks.js';
import { Choices } from '../ui/parts.js';

/** The report that `bullpen report` writes, with one symbol at a time and the plain lists and the cost last. */
export function Report({ report, asking, hasCost }: { report: ReportJson; asking?: string; hasCost: boolean }): VNode {
  // The plan with the digest `asking` is on the page already, with its buttons.
  const sections = report.sections.filter(
    ({ blocks }) => !blocks.some((block) => asking && block.kind === 'text' && block.text.includes(asking)),
  );
  const [chosen, choose] = useState<string>();
  const symbols = sections.filter(symbolAt);
  const shown = symbols.find((section) => symbolAt(section) === chosen) ?? symbols[0];
  const isAppendix = (section: Section): boolean =>
    section.blocks.every(({ kind }) => kind === 'list') || (hasCost && section === sections.at(-1));
  const others = (appendix: boolean): VNode[] =>
    sections
      .filter((section) => !symbolAt(section) && isAppendix(section) === appendix)
      .map((section) => <ReportSection key={section.title} {...section} />);
  return (
    <div class="stack" lang={report.language}>
      {others(false)}
      {shown && (
        <ReportSection
          {...shown}
          aside={<Choices names={symbols.map(symbolAt)} chosen={symbolAt(shown)} onChoose={choose} />}
        />
      )}
      {others(true)}
    </div>
  );
}
