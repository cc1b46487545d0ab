import type { VNode } from 'preact';
import { useEffect, useErrorBoundary, useRef, useState } from 'preact/hooks';
import type { KillResult } from '../desk/kill/kill.js';
import type { Caller } from '../domain/access.js';
import { messageOf, setToken } from './api.js';
import { type Kill, KillBanner, KillButton } from './kill.js';
import { ApprovalsPage, useInbox } from './pages/approvals.js';
import { BacktestsPage } from './pages/backtests.js';
import { OverviewPage } from './pages/overview.js';
import { RunPage } from './pages/run.js';
import { RunsPage } from './pages/runs.js';
import { SchedulesPage } from './pages/schedules.js';
import { StartPage } from './pages/start.js';
import { StrategiesPage } from './pages/strategies.js';
import { useLiveUpdates, useResource } from './resource.js';
import { useRoute } from './route.js';
import { CallerContext } from './ui/form.js';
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
