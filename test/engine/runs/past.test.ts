import * as api from 'partiflow';
import { localPipelines } from 'partiflow/testing';
import { describe, expect, test } from 'vitest';
import { countedHost } from '../../../bench/counted-host.js';
import { consumer, DAYS, days, external, feed, journal, producer, single, statesOf } from '../pipelines.js';
import { lasting } from '../slow-work.js';

const runs = (first: number, last: number, id = 'balance') =>
  days('03', last - first + 1, first).map((day) => `${id} ${day}`);
const all = (state: string, count: number) => Array(count).fill(state);
const RANGE = { from: '2026-03-01', to: '2026-03-05' };

async function fiveDays(
  dependsOnPast: true | 'mark-stale' = true,
  failing: string[] = [],
  more = (_): api.Dag[] => [],
) {
  const { work, take, broken } = journal();
  for (const name of failing) broken.add(name);
  const balance = producer('balance', '@daily', DAYS, { dependsOnPast, startDate: '2026-03-01' }, work);
  const local = await localPipelines([balance, ...more(work)], { now: '2026-03-01T12:00Z' });
  await local.advanceTo('2026-03-06T12:00Z');
  const first = take();
  const rebuild = (day: string) => local.trigger('balance', { partitionKey: `2026-03-${day}` }).then(local.settle);
  return { local, take, broken, first, rebuild, states: () => statesOf(local, 'balance', RANGE) };
}

describe('dependsOnPast', () => {
  test('holds the later days behind a failure, names it, and drops no tick', async () => {
    const { local, take, broken, first, states } = await fiveDays(true, ['balance 03-02']);
    expect([first, await states()]).toEqual([runs(1, 2), ['built', 'failed', ...all('waiting', 3)]]);
    expect((await local.explain('balance', '2026-03-05')).blockedBy).toEqual([{ dagId: 'balance', key: '2026-03-02' }]);
    expect(await local.health('balance')).toMatchObject({ failed: 1, waiting: 3, missing: 0 });
    broken.clear();
    await local.skipTo('2026-03-09T12:00Z');
    const { runId } = await local.rerun('balance', '2026-03-02');
    await local.settle();
    expect(take()).toEqual(runs(2, 8));
    expect((await local.plumbing.consequences([{ dagId: 'balance', runId }])).runs).toHaveLength(7);
  });

  test('marking the first day as skipped builds the later ones again, as it does for any other day', async () => {
    const { local, take, states } = await fiveDays();
    await local.invalidate('balance', { partitionKey: '2026-03-01' }).then(local.settle);
    await local.mark('balance', '2026-03-01', 'skipped').then(local.settle);
    expect([take(), await states()]).toEqual([runs(2, 5), ['skipped', ...all('built', 4)]]);
  });

  test('goes on past a day that is marked, and takes a later change through a skipped one', async () => {
    const { local, take, rebuild } = await fiveDays(true, ['balance 03-03']);
    await local.mark('balance', '2026-03-03', 'skipped').then(local.settle);
    expect(take()).toEqual(runs(4, 5));
    await rebuild('02');
    expect(take()).toEqual([...runs(2, 2), ...runs(4, 5)]);
  });

  test('marks a range without running any of it', async () => {
    const { local, take } = await fiveDays(true, ['balance 03-01']);
    await local.mark('balance', { from: '2026-03-01', to: '2026-03-04' }, 'built').then(local.settle);
    expect(take()).toEqual(runs(5, 5));
  });

  test('reruns the later days once each, in order, and their month once', async () => {
    const month = new api.RollupMapper({ upstreamMapper: new api.StartOfMonthMapper() });
    const { local, take, rebuild } = await fiveDays(true, [], (work) => [
      consumer('month', 'balance', month, {}, work),
    ]);
    await local.advanceTo('2026-04-01T12:00Z');
    take();
    await rebuild('20');
    expect(take()).toEqual([...runs(20, 31), 'month 03']);
    expect((await local.runs('balance', { reverse: true })).items[0].cause).toBe('previous');
  });

  test('leaves the rest stale and blocked if a rerun in the chain fails', async () => {
    const { local, take, broken, rebuild, states } = await fiveDays();
    broken.add('balance 03-03');
    await rebuild('01');
    await local.advanceTo('2026-03-07T12:00Z');
    expect([take(), await states()]).toEqual([runs(1, 3), ['built', 'built', 'failed', 'stale', 'stale']]);
    expect((await local.explain('balance', '2026-03-06')).blockedBy).toEqual([{ dagId: 'balance', key: '2026-03-03' }]);
  });

  test("with 'mark-stale' only marks them, which holds no new day, until a rebuild", async () => {
    const { local, take, rebuild, states } = await fiveDays('mark-stale');
    await rebuild('02');
    await local.advanceTo('2026-03-07T12:00Z');
    expect([take(), await states()]).toEqual([
      [...runs(2, 2), ...runs(6, 6)],
      ['built', 'built', ...all('stale', 3)],
    ]);
    expect((await local.rebuildStale({ dryRun: true })).counts.total).toBe(4);
    await local.rebuildStale().then(local.settle);
    expect([take(), (await local.health('balance')).stale]).toEqual([runs(3, 6), 0]);
  });

  test('withdraws the later days with an earlier one, and holds the next', async () => {
    const { local, take, rebuild, states } = await fiveDays();
    await local.invalidate('balance', { partitionKey: '2026-03-03' });
    await local.advanceTo('2026-03-07T12:00Z');
    expect([take(), await states()]).toEqual([[], ['built', 'built', ...all('stale', 3)]]);
    expect((await local.explain('balance', '2026-03-06')).reason).toContain('which is withdrawn');
    await rebuild('03');
    expect([take(), await states()]).toEqual([runs(3, 6), all('built', 5)]);
  });

  test('keeps segments apart, and waits for nothing before the first deployment', async () => {
    const { work, take, broken } = journal();
    broken.add('balance eu|03-02');
    const dag = producer('balance', '@daily', { ...DAYS, segments: ['eu', 'us'] }, { dependsOnPast: true }, work);
    const local = await localPipelines([dag], { now: '2026-03-02T12:00Z' });
    await local.advanceTo('2026-03-04T12:00Z');
    expect(take()).toEqual(['balance eu|03-02', 'balance us|03-02', 'balance us|03-03']);
  });

  test('orders a consumer whose inputs come out of order', async () => {
    const { work, take } = journal();
    const schedule = new api.PartitionedAssetTimetable({ assets: external('trades', '@daily', DAYS) });
    const dag = single('balance', { schedule, dependsOnPast: true, startDate: '2026-03-01' }, work);
    const local = await localPipelines([dag], { now: '2026-04-01T00:00Z' });
    await feed(local, 'trades', days('2026-03', 4).reverse());
    expect(take()).toEqual(runs(1, 4));
    await feed(local, 'trades', ['2026-03-03']);
    expect(take()).toEqual(runs(3, 4));
  });

  test('is refused where keys are not times', async () => {
    await expect(localPipelines([single('d', { schedule: '@daily', dependsOnPast: true })])).rejects.toThrow(
      'not times',
    );
  });
});

describe('a backfill under dependsOnPast', () => {
  test('takes the later days as dependents, as its dry run says', async () => {
    const { local, take, states } = await fiveDays(true, [], (work) => [
      consumer('next', 'balance', undefined, {}, work),
    ]);
    const options = { from: '2026-03-02', to: '2026-03-03', reprocess: 'all' } as const;
    expect((await local.backfill('balance', { ...options, dryRun: true })).counts.total).toBe(8);
    const { id } = await local.backfill('balance', options);
    await local.settle();
    expect(take()).toEqual([...runs(2, 5), ...runs(2, 5, 'next')]);
    expect(await local.getBackfill(id)).toMatchObject({ state: 'success', counts: { total: 8, success: 8 } });
    await local.backfill('balance', { ...options, downstream: false }).then(local.settle);
    expect([take(), await states()]).toEqual([runs(2, 3), [...all('built', 3), 'stale', 'stale']]);
    await expect(local.backfill('balance', { ...options, reverse: true })).rejects.toThrow('Leave out "reverse"');
  });

  test.each(['resume', 'rerun'])('stops at a failure, and goes on after a %s', async (how) => {
    const { local, take, broken, states } = await fiveDays();
    broken.add('balance 03-02');
    const { id } = await local.backfill('balance', { ...RANGE, reprocess: 'all' });
    await local.settle();
    expect(await local.getBackfill(id)).toMatchObject({
      state: 'failed',
      counts: { success: 1, failed: 1, blocked: 3 },
    });
    broken.clear();
    await (how === 'resume' ? local.resumeBackfill(id) : local.rerun('balance', '2026-03-02')).then(local.settle);
    expect([take(), await states()]).toEqual([[...runs(1, 2), ...runs(2, 5)], all('built', 5)]);
    expect((await local.getBackfill(id)).counts).toMatchObject({ total: 5, success: 5 });
  });

  test('makes a tick wait for it, and stops when it is cancelled', async () => {
    const { local, take } = await fiveDays();
    await local.backfill('balance', { ...RANGE, reprocess: 'all' });
    await local.skipTo('2026-03-07T12:00Z');
    await local.settle();
    expect(take().filter((name, index, names) => names.lastIndexOf(name) === index)).toEqual(runs(1, 6));
    await local.pause('balance');
    const { id } = await local.backfill('balance', { ...RANGE, reprocess: 'all' });
    await local.settle();
    await local.cancelBackfill(id);
    await local.resume('balance').then(local.settle);
    expect(take()).toEqual([]);
  });

  test('rebuilds 30 days in 30 runs, at a cost that grows with the days', async () => {
    const costOf = async (count: number) => {
      const { work, take } = journal();
      const dag = producer('balance', '@daily', DAYS, { dependsOnPast: true, startDate: '2026-01-01' }, work);
      const { host, local, costOf } = await countedHost(
        [dag],
        new Date(Date.UTC(2026, 0, count + 1, 12)).toISOString(),
      );
      await host.settle();
      take();
      const options = { from: '2026-01-01', to: '2026-12-31', reprocess: 'all' } as const;
      const { itemsRead } = await costOf(() => local.backfill('balance', options).then(() => host.settle()));
      expect(take()).toHaveLength(count);
      return itemsRead;
    };
    expect((await costOf(120)) / (await costOf(30))).toBeLessThan(4.4);
  });
});

test('a withdrawal reaches the days after, although a rebuild has given the withdrawn data again since', async () => {
  const work = ({ outlet }) => {
    outlet(new api.Asset('balance')).dataVersion = 'same';
  };
  const balance = producer('balance', '@daily', DAYS, { dependsOnPast: 'mark-stale', startDate: '2026-03-01' }, work);
  const local = await localPipelines([balance, consumer('report', 'balance')], { now: '2026-03-01T12:00Z' });
  await local.advanceTo('2026-03-03T12:00Z');
  for (const _ of ['once', 'twice']) await local.trigger('balance', { partitionKey: '2026-03-01' }).then(local.settle);
  expect(await statesOf(local, 'report')).toEqual(all('built', 2));
  await local.invalidate('balance', { partitionKey: '2026-03-01' }).then(local.settle);
  expect(await statesOf(local, 'report')).toEqual(all('stale', 2));
});

test('an hour that waits for the one before goes on when a day of the old calendar turns out to cover that', async () => {
  const options = { dependsOnPast: true, startDate: '2026-03-01', maxActiveRuns: 2 };
  const local = await localPipelines([producer('balance', '@daily', DAYS, options, lasting(200))], {
    now: '2026-03-01T12:00Z',
  });
  await local.advanceTo('2026-03-02T00:10Z');
  await local.redeploy([producer('balance', '@hourly', {}, options, lasting(200))]);
  await local.advanceTo('2026-03-02T02:00Z');
  const first = () => local.explain('balance', '2026-03-02T00:00');
  expect(await first()).toMatchObject({ state: 'waiting', waitsFor: { key: '2026-03-01T23:00:00' } });
  await local.advanceTo('2026-03-02T03:30Z');
  expect((await first()).state).toBe('running');
});

test('the days after one whose run fails once it has published are stale, and follow its repair', async () => {
  const { work, take, broken } = journal();
  const { schedule } = producer('balance', '@daily', DAYS).options;
  const balance = api.dag('balance', { schedule, dependsOnPast: true, startDate: '2026-03-01' }, ({ task }) => {
    task('tidy', { after: [task('load', { outlets: [new api.Asset('balance')] }, () => {})] }, work);
  });
  const local = await localPipelines([balance], { now: '2026-03-04T12:00Z' });
  await local.settle();
  take();
  broken.add('balance 03-01');
  await local.trigger('balance', { partitionKey: '2026-03-01' }).then(local.settle);
  expect(await statesOf(local, 'balance')).toEqual(['failed', 'stale', 'stale']);
  broken.clear();
  await local.rerun('balance', '2026-03-01').then(local.settle);
  expect(take()).toEqual([...runs(1, 1), ...runs(1, 3)]);
});

test('a day that skips after its first run wrote from bad data is stale, and holds the day after', async () => {
  const [first, second] = days('2026-03', 2);
  let skips = false;
  const schedule = new api.PartitionedAssetTimetable({ assets: external('flows', '@daily', DAYS) });
  const work = lasting(10, { start: ({ skip }) => skips && skip() });
  const local = await localPipelines([single('balance', { schedule, dependsOnPast: true, startDate: first }, work)], {
    now: '2026-03-03T12:00Z',
  });
  await feed(local, 'flows', [first]);
  await local.invalidate('flows', { partitionKey: first });
  await local.advanceTo('2026-03-03T13:00Z');
  skips = true;
  await feed(local, 'flows', [first]);
  skips = false;
  await feed(local, 'flows', [second]);
  expect(await statesOf(local, 'balance', { to: second })).toEqual(['stale', 'waiting']);
  await local.mark('balance', first, 'skipped');
  await local.advanceTo('2026-03-03T14:00Z');
  expect(await statesOf(local, 'balance', { to: second })).toEqual(['skipped', 'built']);
});

test('a day that is triggered behind a failed one runs again when a rerun publishes the rest of that', async () => {
  const { work, take, broken } = journal();
  const { schedule } = producer('balance', '@daily', DAYS).options;
  const balance = api.dag('balance', { schedule, dependsOnPast: true, startDate: '2026-03-01' }, ({ task }) => {
    const load = task('load', { outlets: [new api.Asset('balance')] }, () => {});
    task('sum', { after: [load], outlets: [new api.Asset('totals')] }, work);
  });
  broken.add('balance 03-01');
  const local = await localPipelines([balance], { now: '2026-03-03T12:00Z' });
  await local.trigger('balance', { partitionKey: '2026-03-02' }).then(local.settle);
  await local.trigger('balance', { partitionKey: '2026-03-02' }).then(local.settle);
  broken.clear();
  take();
  await local.rerun('balance', '2026-03-01').then(local.settle);
  expect(take()).toEqual(runs(1, 2));
});

test('a withdrawal reaches the days after, although a deploy dropped dependsOnPast before a rebuild gave the same data', async () => {
  const same = ({ outlet }) => {
    outlet(new api.Asset('balance')).dataVersion = 'same';
  };
  const balance = (options) => producer('balance', '@daily', DAYS, { startDate: '2026-03-01', ...options }, same);
  const local = await localPipelines([balance({ dependsOnPast: true })], { now: '2026-03-03T12:00Z' });
  await local.settle();
  await local.redeploy([balance({})]);
  await local.trigger('balance', { partitionKey: '2026-03-01' }).then(local.settle);
  await local.invalidate('balance', { partitionKey: '2026-03-01' }).then(local.settle);
  expect(await statesOf(local, 'balance')).toEqual(all('stale', 2));
});
