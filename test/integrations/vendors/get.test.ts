import { expect, test } from 'vitest';
import { reply } from '../../support/vendors/fake.js';
import { fakeFeed } from '../../support/vendors/feed.js';
import { rig, stock, story, WEEK } from './rig.js';

async function feed() {
  const opened = await rig('rss', fakeFeed());
  opened.fake.news.set('ACME', [story('Up')]);
  return { ...opened, ask: () => opened.vendor.news(stock('ACME'), ...WEEK) };
}
const redirect = (location: string) => reply(302, '', { location });

test.each([
  { 'retry-after': '7' },
  { 'retry-after': 'Thu, 15 May 2025 12:00:07 GMT', date: 'Thu, 15 May 2025 12:00:00 GMT' },
])('the wait that a site asks for is kept: %o', async (headers) => {
  const { ask, faults, time } = await feed();
  faults.push(reply(429, '', headers));
  expect(await ask()).toHaveLength(1);
  expect(time.sleptMs).toBe(7000);
});

test('a long wait is reported and not sat out', async () => {
  const { ask, faults, time, calls } = await feed();
  faults.push(reply(429, '', { 'retry-after': '3600' }));
  await expect(ask()).rejects.toThrow('Try again in 3600 s');
  expect([time.sleptMs, calls.length]).toEqual([0, 1]);
});

test('a host that is offline is not tried again', async () => {
  const { ask, close, time } = await feed();
  await close();
  await expect(ask()).rejects.toMatchObject({ code: 'offline' });
  expect(time.sleptMs).toBe(0);
});

test('a reply is capped even when it does not state its length', async () => {
  const { ask, faults } = await feed();
  faults.push(reply(200, ' '.repeat(9 * 2 ** 20), { 'transfer-encoding': 'chunked' }));
  await expect(ask()).rejects.toThrow('over 8 MB');
});

test('three redirects are followed and a fourth is not', async () => {
  const { ask, faults } = await feed();
  faults.push(...Array(3).fill(redirect('/moved?s=ACME')));
  expect(await ask()).toHaveLength(1);
  faults.push(...Array(4).fill(redirect('/moved?s=ACME')));
  await expect(ask()).rejects.toThrow('redirects over 3 times');
});

test('a redirect to another service on this machine is not followed', async () => {
  const [{ ask, faults }, other] = [await feed(), await feed()];
  faults.push(redirect(other.url));
  await expect(ask()).rejects.toThrow('no public host name');
  expect(other.calls).toEqual([]);
});
