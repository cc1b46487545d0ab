import type { VNode } from 'preact';
import type { ScheduleView } from '../../app/schedules/manage.js';
import { change, useResource } from '../api.js';
import { spaced } from '../format.js';
import { forScreen } from '../messages.js';
import { Field, Form, type Values } from '../ui/form.js';
import { Badge, Empty, Loaded, Notice, Page, Panel } from '../ui/parts.js';
import { RunLink } from '../ui/trading.js';

function Schedule({ name, at, timeZone, paused, next, last, warnings }: ScheduleView): VNode {
  const path = `/schedules/${encodeURIComponent(name)}`;
  const state = paused ? 'paused' : warnings.length > 0 ? 'cannot run' : 'on';
  async function act({ choice }: Values): Promise<void> {
    if (choice !== 'Remove') await change(`${path}/${choice?.toLowerCase()}`);
    else if (confirm(`Remove the schedule ${name}?`)) await change(path, {}, { method: 'DELETE' });
  }
  return (
    <Panel title={`${name}, at ${at}`} aside={<Badge tone={state === 'on' ? 'good' : 'warn'}>{state}</Badge>}>
      {warnings.map((warning) => (
        <Notice key={warning} tone="warn">
          {forScreen(warning)}
        </Notice>
      ))}
      <dl class="fields">
        <div>
          <dt class="quiet">Next, in {spaced(timeZone)}</dt>
          <dd>
            {next.length === 0 ? 'None' : next.map((time) => <p key={time}>{time.slice(0, 16).replace('T', ' ')}</p>)}
          </dd>
        </div>
        <div>
          <dt class="quiet">Last</dt>
          <dd>
            {last ? `${last.date}: ${spaced(last.result)}. ${last.why ?? ''}` : 'It has not fired yet.'}
            {last?.runId && <RunLink runId={last.runId} />}
          </dd>
        </div>
      </dl>
      <Form
        least="operator"
        buttons={{ Pause: '', Resume: '', Remove: 'danger' }}
        idle={paused ? 'Pause' : 'Resume'}
        onSubmit={act}
      />
    </Panel>
  );
}

export const SchedulesPage = (): VNode => (
  <Page title="Schedules" about="Runs that start by themselves on each trading day, by the exchange's calendar.">
    <Loaded from={useResource<{ items: ScheduleView[] }>('/schedules')}>
      {({ items }) =>
        items.length > 0 ? (
          items.map((schedule) => <Schedule key={schedule.name} {...schedule} />)
        ) : (
          <div class="panel">
            <Empty title="Nothing is scheduled">A schedule runs the strategy on every trading day.</Empty>
          </div>
        )
      }
    </Loaded>
    <Panel title="Add a schedule">
      <Form
        least="operator"
        buttons={{ Add: 'primary' }}
        onSubmit={({ name, at }) => change('/schedules', { name, at })}
      >
        <div class="fields">
          <Field label="When" name="at" initial="open-30m" hint="From the open or the close, such as close+1h15m" />
          <Field label="Name" name="name" hint="By default, the project and the market" />
        </div>
      </Form>
    </Panel>
  </Page>
);
