import * as api from 'partiflow';
import { Asset, anyOf } from 'partiflow';
import { localPipelines } from 'partiflow/testing';
import { describe, expect, test } from 'vitest';
import { consumer, days, external, failingOn, feed, gate, keysRun, producer, single, stateOf } from '../pipelines.js';

const now = '2026-04-01T12:00:00Z';
const day = { keyFormat: '%Y-%m-%d' };
const oneDay = { from: '2026-03-01', to: '2026-03-01' };

describe('a deploy during a backfill of 59 days', () => {
  const original = (work?) => [producer('a', '@daily', day, {}, work), consumer('b', 'a')];

  test.each([
    ['renames its DAG', () => [producer('renamed', '@daily', day)], 'removed or renamed the DAG'],
    ['makes it hourly', () => [producer('a', '@hourly'), consumer('b', 'a')], "changed the DAG's partitions"],
    [
      'renames a dependent',
      () => [producer('a', '@daily', day), consumer('renamed', 'a')],
      'removed or renamed the DAG',
    ],
    [
      'gives a dependent an input that it lacks',
      () => [producer('a', '@daily', day), consumer('b', [new Asset('a'), external('x', '@daily')])],
      'changed its inputs',
    ],
  ])('that %s fails it with the reason, and a rollback lets it finish', async (_, redeployed, reason) => {
    const held = gate();
    const local = await localPipelines(original(held.pass), { now });
    const { id } = await local.backfill('a', { from: '2026-01-01', to: '2026-02-28', maxActiveRuns: 2 });
    const settled = local.settle();
    await held.reached;
    await local.redeploy(redeployed());
    held.open();
    await settled;
    await local.advanceTo('2026-04-01T12:10Z');
    const { state, counts, problems } = await local.getBackfill(id);
    expect([state, counts.total, problems.at(-1).reason]).toEqual(['failed', 118, expect.stringContaining(reason)]);

    await local.redeploy(original());
    await local.resumeBackfill(id);
    await local.advanceTo('2026-04-01T12:20Z');
    expect(await local.getBackfill(id)).toMatchObject({ state: 'success', counts: { total: 118, success: 118 } });
  });
});

test.each(['live', 'in a backfill'])('all but two, with one failed hour, is partial %s', async (how) => {
  const most = new api.RollupMapper({
    upstreamMapper: new api.StartOfDayMapper(),
    waitPolicy: new api.MinimumCount(-2),
  });
  const dags = [producer('a', '@hourly', {}, {}, failingOn('2026-03-01T05').work), consumer('b', 'a', most)];
  const local = await localPipelines(dags, { now: how === 'live' ? '2026-03-01' : now });
  const backfill = how === 'live' ? null : await local.backfill('a', oneDay);
  await (backfill ? local.settle() : local.advanceTo('2026-03-02'));
  expect(await local.explain('b', '2026-03-01')).toMatchObject({
    state: 'partial',
    inputCount: 23,
    blockedBy: [{ dagId: 'a' }],
  });
  if (backfill)
    expect((await local.getBackfill(backfill.id)).counts).toMatchObject({ total: 25, failed: 1, blocked: 0 });
});

test('a partition that was built from one of two inputs is not blocked when the other fails', async () => {
  const dags = [
    producer('b', '@daily', day, {}, failingOn('2026').work),
    consumer('c', anyOf(external('a', '@daily', day), new Asset('b'))),
  ];
  const local = await localPipelines(dags, { now });
  await feed(local, 'a', ['2026-03-01']);
  const { id } = await local.backfill('b', oneDay);
  await local.settle();
  expect(await local.getBackfill(id)).toMatchObject({ counts: { failed: 1, blocked: 0 }, problems: [{ dagId: 'b' }] });
  expect(await local.explain('c', '2026-03-01')).toMatchObject({ state: 'built', blockedBy: [] });
});

test('queued runs are told from running ones, and a pause is named', async () => {
  const held = gate();
  const local = await localPipelines([producer('a', '@daily', day, { maxActiveRuns: 2 }, held.pass)], { now });
  const { id } = await local.backfill('a', { from: '2026-03-01', to: '2026-03-31' });
  const settled = local.settle();
  await held.reached;
  expect(await local.getBackfill(id)).toMatchObject({ counts: { active: 16, queued: 14 }, paused: [] });
  await local.pause('a');
  held.open();
  await settled;
  expect((await local.backfills({ state: 'running' })).items).toMatchObject([
    { counts: { active: 16, queued: 16, success: 2 }, paused: ['a'] },
  ]);
});

test('a failure that is mended by hand leaves the list, and the total stays through a resume', async () => {
  const { broken, work } = failingOn('2026-03-02', '2026-03-03');
  const local = await localPipelines([producer('a', '@daily', day, {}, work), consumer('b', 'a'), consumer('c', 'b')], {
    now,
  });
  const { id } = await local.backfill('a', { from: '2026-03-01', to: '2026-03-04', reprocess: 'all' });
  await local.settle();
  expect((await local.getBackfill(id)).counts).toMatchObject({ total: 12, success: 6, failed: 2, blocked: 4 });
  broken.clear();
  await local.rerun('a', '2026-03-02');
  await local.settle();
  const mended = await local.getBackfill(id);
  expect(mended.counts).toMatchObject({ total: 12, success: 9, failed: 1, blocked: 2 });
  expect(mended.problems.map(({ key }) => key)).toEqual(Array(3).fill('2026-03-03'));
  expect((await local.resumeBackfill(id)).counts.total).toBe(12);
  await local.settle();
  expect(await local.getBackfill(id)).toMatchObject({
    state: 'success',
    counts: { total: 12, success: 12 },
    problems: [],
  });
  expect(await keysRun(local, 'a')).toEqual([...days('2026-03', 4), '2026-03-03']);
});

test("a backfill waits for another's run of one of its partitions, and counts it", async () => {
  const local = await localPipelines([producer('a', '@daily', day), consumer('b', 'a')], { now });
  await local.pause('a');
  const { id } = await local.backfill('a', oneDay);
  await local.trigger('a', { partitionKey: '2026-03-01' });
  await local.settle();
  expect((await local.getBackfill(id)).state).toBe('running');
  await local.resume('a');
  await local.settle();
  expect([
    (await local.getBackfill(id)).state,
    await keysRun(local, 'a'),
    await stateOf(local, 'b', '2026-03-01'),
  ]).toEqual(['success', ['2026-03-01'], 'built']);
});

test('an ended backfill expires with the retention, and a running one does not', async () => {
  const local = await localPipelines([producer('a', '@yearly')], { now, retention: { days: 3 } });
  const ended = await local.backfill('a', { from: '2024', to: '2024' });
  await local.settle();
  await local.pause('a');
  const open = await local.backfill('a', { from: '2023', to: '2023' });
  await local.advanceTo('2026-04-05');
  expect((await local.backfills()).items).toMatchObject([{ id: open.id }]);
  await expect(local.getBackfill(ended.id)).rejects.toThrow('There is no backfill');
});

test('a partition whose input only the backfill has mapped is listed as it is explained, even if it is never visited', async () => {
  const [key, before] = ['2026-03-01', '2026-02-28'];
  const [a, x] = [external('a', '@daily', day), external('x', '@daily', day)];
  const local = await localPipelines([consumer('other', x)], { now });
  await feed(local, 'x', [before, key]);
  let isAway = true;
  const lookUp = (each: string) => (isAway ? JSON.parse('{') : each);
  const joined = consumer('b', [a, x], undefined, { partitionMapperConfig: { x: lookUp } });
  await local.redeploy([consumer('other', x), joined]);
  await feed(local, 'a', [before, key]);
  isAway = false;
  expect(await stateOf(local, 'b', key)).toBe('waiting');
  await local.pause('b');
  const { id } = await local.backfill('b', { from: before, to: key, maxActiveRuns: 1 });
  await local.cancelBackfill(id).then(local.settle);
  const listed = (await local.partitions('b', { from: key, to: key })).items;
  expect([listed[0].state, await stateOf(local, 'b', key)]).toEqual(['missing', 'missing']);
});

test.each([
  { failures: Infinity, reverse: false },
  { failures: 1, reverse: false },
  { failures: 1, reverse: true },
])(
  'a mapper that fails only in the plan makes no run twice, and none outside the range: %o',
  async ({ failures, reverse }) => {
    const keys = days('2026-03', 2);
    let failuresLeft = 0;
    const lookUp = (key: string) => {
      if (failuresLeft-- > 0) throw new Error('The look-up table is away.');
      return key;
    };
    const inputs = [external('a', '@daily', day), external('x', '@daily', day)];
    const schedule = new api.PartitionedAssetTimetable({
      assets: api.anyOf(...inputs),
      partitionMapperConfig: { x: lookUp },
    });
    const local = await localPipelines([single('b', { schedule })], { now });
    for (const asset of ['a', 'x']) await feed(local, asset, keys);
    failuresLeft = failures;
    const { id } = await local.backfill('b', { ...oneDay, reverse, reprocess: 'all', maxActiveRuns: 1 });
    failuresLeft = 0;
    await local.settle();
    expect((await local.runs('b', { backfillId: id })).items.map(({ partitionKey }) => partitionKey)).toEqual([
      keys[0],
    ]);
  },
);

test('a dry run plans no dependent of a partition that is blocked', async () => {
  const { broken, work } = failingOn();
  const dags = [producer('a', '@daily', day, {}, work), consumer('b', 'a')];
  const local = await localPipelines(dags, { now });
  await local.backfill('a', oneDay).then(local.settle);
  await local.redeploy([...dags, consumer('c', 'b')]);
  broken.add(oneDay.from);
  await local.trigger('a', { partitionKey: oneDay.from }).then(local.settle);
  const plan = await local.backfill('b', { ...oneDay, reprocess: 'all', dryRun: true });
  expect(plan.counts).toMatchObject({ total: 1, blocked: 1, runs: 0 });
});

test("a removed DAG's queued run goes on without its backfill when the DAG comes back", async () => {
  const [kept, removed] = [producer('kept', '@yearly'), producer('a', '@daily', day, { startPaused: true })];
  const local = await localPipelines([kept, removed], { now });
  const { id } = await local.backfill('a', oneDay);
  await local.settle();
  await local.redeploy([kept]);
  await local.advanceTo('2026-04-01T13:00Z');
  await local.redeploy([kept, removed]);
  await local.resumeBackfill(id).then(local.settle);
  await local.cancelBackfill(id).then(local.settle);
  await local.resume('a').then(local.settle);
  expect(await stateOf(local, 'a', oneDay.from)).toBe('built');
});
