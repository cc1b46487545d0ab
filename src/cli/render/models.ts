import type { Exchange } from '../../agents/run-report.js';
import type { RunView } from '../../domain/runs/view.js';
import { plural } from '../../domain/text.js';
import { cost, count } from '../../report/document.js';
import { WORDS } from '../../report/words.js';
import { type Pen, paragraphs } from '../terminal.js';

export function usageLine({ usage, runId }: RunView): string | false {
  const { calls, inputTokens, outputTokens, unpricedCalls } = usage;
  const amount = cost(usage, { ...WORDS.en, noPrice: 'unknown' });
  const unpriced = unpricedCalls > 0 ? ` (no price is set for ${plural(unpricedCalls, 'call')})` : '';
  return (
    calls > 0 &&
    `${plural(calls, 'model call')}, ${count(inputTokens)} tokens in and ${count(outputTokens)} out, ` +
      `cost ${amount}${unpriced}. For the memo and its evidence: "bullpen report ${runId}".` +
      (usage.lost ?? []).map((sentence) => ` ${sentence}`).join('')
  );
}

function outcomeOf({ reply, failure }: Exchange): [label: string, text: string] {
  if (reply === null) return failure === null ? ['No reply yet', ''] : ['Failed', failure.message];
  const tools = reply.toolCalls.map(({ name, input }) => `${name}(${JSON.stringify(input)})`);
  return ['Reply', [reply.text, ...tools].filter(Boolean).join('\n')];
}

/** The texts are indented, so that none can pass for a heading. A system prompt is printed when it changes. */
export function renderExchanges(pen: Pen, exchanges: Exchange[]): string {
  if (exchanges.length === 0) return 'This run made no model call.';
  const part = (label: string, text: string): string[] => [
    pen(label, 'dim'),
    ...text.split('\n').map((line) => `  ${pen(line)}`.trimEnd()),
  ];
  return paragraphs(
    ...exchanges.map((exchange, index) => [
      pen(`${index + 1}. ${exchange.role} on ${exchange.symbol}, ${exchange.model}`, 'bold'),
      ...(exchange.system === exchanges[index - 1]?.system ? [] : part('System', exchange.system)),
      ...part('Prompt', exchange.prompt),
      ...part(...outcomeOf(exchange)),
    ]),
  );
}
