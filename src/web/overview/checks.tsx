import type { VNode } from 'preact';
import type { Overview } from '../../app/portfolio/overview.js';
import { count, percent } from '../format.js';
import { Badge, Empty, Panel } from '../ui/parts.js';

const LIMITS: Record<string, string> = {
  maxGross: 'In stocks',
  maxPosition: 'Largest position',
  maxSector: 'Largest sector',
  maxPositions: 'Positions',
  maxDailyLoss: "The day's loss",
  maxDrawdown: 'Drawdown',
};
const NEAR_LIMIT = 0.8;

function Limit({ name, unit, used, limit, subject }: Overview['limits'][number]): VNode {
  const share = used > 0 ? Math.min(1, used / limit) : 0;
  const figure = unit === 'count' ? count : percent;
  const tone = used > limit ? 'bad' : share >= NEAR_LIMIT ? 'warn' : 'live';
  return (
    <div>
      <div class="row spread">
        <span>
          {LIMITS[name] ?? name} <small>{subject}</small>
        </span>
        <span>
          {figure(used)} <small>of {figure(limit)}</small>
        </span>
      </div>
      <svg class={`meter ${tone}`} aria-hidden="true">
        <rect width={`${share * 100}%`} height="100%" />
      </svg>
    </div>
  );
}

export const Limits = ({ limits }: Overview): VNode => (
  <Panel title="Limits" aside={<small>As if every open buy had filled</small>}>
    {limits.length === 0 && <Empty title="No limit is in use">The account has not traded.</Empty>}
    {limits.map((limit) => (
      <Limit key={limit.name} {...limit} />
    ))}
    {limits.some(({ used, limit }) => used > limit) && (
      <small>Limits bind orders. A move in prices can carry the account past one.</small>
    )}
  </Panel>
);

export const Health = ({ health }: Overview): VNode => (
  <Panel title="Health">
    <div class="fields">
      {health.map(({ name, ok, detail }) => (
        <p key={name}>
          <Badge tone={ok ? 'good' : 'bad'}>{ok ? 'up' : 'down'}</Badge> <strong>{name}</strong>{' '}
          {detail !== 'up' && <small>{detail}</small>}
        </p>
      ))}
    </div>
  </Panel>
);
