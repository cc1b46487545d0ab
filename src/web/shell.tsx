import type { VNode } from 'preact';
import { useEffect, useErrorBoundary, useRef, useState } from 'preact/hooks';
import type { KillResult } from '../app/kill-switch/kill.js';
import type { Caller } from '../domain/access.js';
import { messageOf, setToken, useLiveUpdates, useResource, useRoute } from './api.js';
import { type Kill, KillBanner, KillButton } from './kill.js';
import { ApprovalsPage, useInbox } from './pages/approvals.js';
import { BacktestsPage } from './pages/backtests.js';
import { OverviewPage } from './pages/overview.js';
import { RunPage } from './pages/run.js';
import { RunsPage, StartPage } from './pages/runs.js';
import { SchedulesPage } from './pages/schedules.js';
import { StrategiesPage } from './pages/strategies.js';
import { CallerContext, Field, Form } from './ui/form.js';
import { Badge, Notice, Page } from './ui/parts.js';

const TABS: [path: string, name: string, page: (id?: string) => VNode][] = [
  ['', 'Overview', () => <OverviewPage />],
  ['runs', 'Runs', (id) => (id ? <RunPage id={id} /> : <RunsPage />)],
  ['approvals', 'Approvals', () => <ApprovalsPage />],
  ['start', 'Start', () => <StartPage />],
  ['backtests', 'Backtests', (id) => <BacktestsPage id={id} />],
  ['strategies', 'Strategies', () => <StrategiesPage />],
  ['schedules', 'Schedules', () => <SchedulesPage />],
];

/** A page that breaks must not take the kill switch with it. */
function Content({ tab, id }: { tab: string; id?: string }): VNode {
  const [error] = useErrorBoundary();
  if (error) return <Notice tone="bad">This page could not be drawn ({messageOf(error)}). Reload it.</Notice>;
  return (
    TABS.find(([path]) => path === tab)?.[2](id) ?? <Page title="No such page" about="Choose one from the menu." />
  );
}

function Tabs({ tab }: { tab: string }): VNode {
  const waiting = useInbox().data?.items.length ?? 0;
  const nav = useRef<HTMLElement>(null);
  useEffect(() => nav.current?.querySelector('[aria-current]')?.scrollIntoView({ block: 'nearest' }), [tab]);
  return (
    <nav ref={nav} aria-label="Pages">
      {TABS.map(([path, name]) => (
        <a key={path} href={`#/${path}`} aria-current={path === tab ? 'page' : undefined}>
          {name} {path === 'approvals' && waiting > 0 && <Badge tone="warn">{waiting}</Badge>}
        </a>
      ))}
    </nav>
  );
}

export function Shell(): VNode {
  useLiveUpdates();
  const [tab = '', id] = useRoute();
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
      <header class="top">
        <button type="button" class="skip" onClick={() => main.current?.focus()}>
          Skip to the page
        </button>
        <div class="bar">
          <span class="brand">
            <img src="/console/icon.svg" alt="" width="22" height="22" /> <span>Bullpen</span>
          </span>
          <Tabs tab={tab} />
          <small class="who">{caller && `${caller.name} · ${caller.role}`}</small>
          <button type="button" class="plain" onClick={() => setToken(null)}>
            Sign out
          </button>
          <KillButton onTripped={setTripped} />
        </div>
      </header>
      <main ref={main} class="stack" tabIndex={-1}>
        {kill && <KillBanner kill={kill} result={tripped} />}
        <Content key={`${tab}/${id}`} tab={tab} id={id} />
      </main>
    </CallerContext.Provider>
  );
}

export const SignIn = ({ why }: { why?: string }): VNode => (
  <main class="gate">
    <div class="panel stack">
      <img src="/console/icon.svg" alt="" width="36" height="36" />
      <Page title="Sign in" about="The token stays in this tab, until you close it.">
        {why && <Notice tone="bad">{why}</Notice>}
        <Form least="viewer" buttons={{ 'Sign in': 'primary' }} onSubmit={async ({ token }) => setToken(token ?? null)}>
          <Field
            label="Token"
            name="token"
            type="password"
            required
            hint='Open the address that "bullpen up" prints, or make a token with "bullpen token add".'
          />
        </Form>
      </Page>
    </div>
  </main>
);
