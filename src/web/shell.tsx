import type { VNode } from 'preact';
import { useEffect, useErrorBoundary, useRef, useState } from 'preact/hooks';
import type { KillResult } from '../app/kill-switch/kill.js';
import type { Caller } from '../domain/access.js';
import { type Address, useAddress } from './address.js';
import { messageOf, setToken, tokenIn, useLiveUpdates, useResource } from './api.js';
import { type Kill, KillBanner, KillButton } from './kill.js';
import { ActivityPage } from './pages/activity.js';
import { ApprovalsPage, useInbox } from './pages/approvals.js';
import { OverviewPage } from './pages/overview.js';
import { ResearchPage, ResultPage } from './pages/research.js';
import { RunPage } from './pages/run.js';
import { RunsPage } from './pages/runs.js';
import { SchedulesPage } from './pages/schedules.js';
import { StartPage } from './pages/start.js';
import { StrategiesPage } from './pages/strategies.js';
import { SearchPage, SymbolPage } from './pages/symbol.js';
import { CallerContext, Field, Form, type Values } from './ui/form.js';
import { Badge, Notice, Page } from './ui/parts.js';
import { NamesContext, Search } from './ui/symbols.js';

/** Those with a name are in the menu. */
const PAGES: [path: string, name: string | null, page: (address: Address) => VNode][] = [
  ['', 'Overview', () => <OverviewPage />],
  ['approvals', 'Approvals', () => <ApprovalsPage />],
  ['activity', 'Activity', ({ query }) => <ActivityPage query={query} />],
  ['runs', 'Runs', ({ id, query }) => (id ? <RunPage id={id} /> : <RunsPage query={query} />)],
  ['backtests', 'Research', ({ id, query }) => (id ? <ResultPage id={id} ids={query.ids} /> : <ResearchPage />)],
  ['strategies', 'Strategies', () => <StrategiesPage />],
  ['schedules', 'Schedules', () => <SchedulesPage />],
  ['start', null, () => <StartPage />],
  ['symbols', null, ({ id, query }) => (id ? <SymbolPage id={id} /> : <SearchPage text={query.text} />)],
];

/** A page that breaks must not take the kill switch with it. */
function Content({ address }: { address: Address }): VNode {
  const [error] = useErrorBoundary();
  if (error) return <Notice tone="bad">This page could not be drawn ({messageOf(error)}). Reload it.</Notice>;
  const page = PAGES.find(([path]) => path === address.tab)?.[2];
  return page?.(address) ?? <Page title="No such page" about="Choose one from the menu." />;
}

function Tabs({ tab }: { tab: string }): VNode {
  const waiting = useInbox().data?.items.filter(({ sent }) => sent === null).length ?? 0;
  return (
    <nav aria-label="Pages">
      {PAGES.filter(([, name]) => name).map(([path, name]) => (
        <a key={path} href={`#/${path}`} aria-current={path === tab ? 'page' : undefined}>
          {name} {path === 'approvals' && waiting > 0 && <Badge tone="warn">{waiting}</Badge>}
        </a>
      ))}
    </nav>
  );
}

export function Shell(): VNode {
  useLiveUpdates();
  const address = useAddress();
  const { tab, id, note } = address;
  const names = useResource<Record<string, string>>('/symbols', { once: true }).data ?? {};
  const caller = useResource<Caller>('/me').data;
  const kill = useResource<{ kill: Kill | null }>('/kill').data?.kill;
  const [tripped, setTripped] = useState<KillResult>();
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    scrollTo(0, 0);
    main.current?.focus({ preventScroll: true });
  }, [tab, id]);
  return (
    <CallerContext.Provider value={caller}>
      <NamesContext.Provider value={names}>
        <header class="top">
          <button type="button" class="skip" onClick={() => main.current?.focus()}>
            Skip to the page
          </button>
          <div class="bar">
            <span class="brand">
              <img src="/console/icon.svg" alt="" width="22" height="22" /> <span>Bullpen</span>
            </span>
            <Tabs tab={tab} />
            <Search />
            <KillButton onTripped={setTripped} />
          </div>
        </header>
        <main ref={main} class="stack" tabIndex={-1}>
          {kill && <KillBanner kill={kill} result={tripped} />}
          {note && <Notice tone="warn">{note}</Notice>}
          <Content key={`${tab}/${id}`} address={address} />
        </main>
        <footer class="row">
          <small>{caller && `Signed in as ${caller.name}, ${caller.role}`}</small>
          <button type="button" class="plain" onClick={() => setToken(null)}>
            Sign out
          </button>
        </footer>
      </NamesContext.Provider>
    </CallerContext.Provider>
  );
}

const signIn = async ({ token = '' }: Values): Promise<void> => setToken(tokenIn(token) ?? token);

export const SignIn = ({ why }: { why?: string }): VNode => (
  <main class="gate">
    <div class="panel stack">
      <img src="/console/icon.svg" alt="" width="36" height="36" />
      <Page title="Sign in" about="The token stays in this tab, until you close it.">
        {why && <Notice tone="bad">{why}</Notice>}
        <Form least="viewer" buttons={{ 'Sign in': 'primary' }} onSubmit={signIn}>
          <Field
            label="Token"
            name="token"
            type="password"
            required
            hint='Paste the link that "bullpen up" prints, or a token from "bullpen token add".'
          />
        </Form>
      </Page>
    </div>
  </main>
);
