// Diamonds in which a change moves along `dependsOnPast`, through partitions that are no inputs of the last DAG.
import {
  Asset,
  asOf,
  ChainMapper,
  CronPartitionTimetable,
  dag,
  OffsetMapper,
  PartitionedAssetTimetable,
  RollingMapper,
  StartOfDayMapper,
} from 'partiflow';
import { localPipelines } from 'partiflow/testing';
import { describe, expect, test } from 'vitest';
import { consumer, DAYS, days, external, feed, journal, nothing, single, stateOf, statesOf } from '../pipelines.js';
import { lasting, passMinutes } from '../slow-work.js';

const KEYS = days('2026-03', 3);
const [FIRST, SECOND, LAST] = KEYS;
const flows = new Asset('flows', { partitions: new CronPartitionTimetable('@daily', DAYS) });
const dates = { startDate: FIRST, endDate: LAST };
const toDays = (map) => new ChainMapper([map, new StartOfDayMapper()]);

function chain(id: string, work, { assets = flows, dependsOnPast = true } = {}) {
  return single(id, { schedule: new PartitionedAssetTimetable({ assets }), dependsOnPast, ...dates }, work);
}

async function builtFor(dags, take) {
  const local = await localPipelines(dags, { now: '2026-04-01T00:00Z' });
  await feed(local, 'flows', KEYS);
  await passMinutes(local, 120);
  take();
  return local;
}

describe('a report on three days of flows and the closing balance', () => {
  async function built(dependsOnPast) {
    const { work, take, broken } = journal();
    const threeDays = new RollingMapper({ upstreamMapper: new StartOfDayMapper(), size: 3 });
    const mappers = { partitionMapperConfig: { flows: threeDays } };
    const dags = [
      chain('balance', lasting(10, { finish: work }), { dependsOnPast }),
      consumer('report', [flows, new Asset('balance')], undefined, mappers, work),
    ];
    return { local: await builtFor(dags, take), take, broken };
  }

  test('runs once after a correction of the first day, when that has reached the balance', async () => {
    const { local, take } = await built(true);
    await feed(local, 'flows', [FIRST]);
    expect(await local.explain('report', LAST)).toMatchObject({ state: 'stale', waitsFor: { dagId: 'balance' } });
    await passMinutes(local, 120);
    expect(take()).toEqual(['balance 03-01', 'balance 03-02', 'balance 03-03', 'report 03-03']);
  });

  test('is blocked by the first day of the balance if that fails on the correction', async () => {
    const { local, broken } = await built(true);
    broken.add('balance 03-01');
    await feed(local, 'flows', [FIRST]);
    await passMinutes(local, 120);
    expect(await local.explain('report', LAST)).toMatchObject({
      state: 'stale',
      blockedBy: [{ dagId: 'balance', key: FIRST }],
    });
  });

  test('is mixed while the later days of the balance only mark themselves stale', async () => {
    const { local } = await built('mark-stale');
    await feed(local, 'flows', [FIRST]);
    await passMinutes(local, 120);
    expect(await local.explain('report', LAST)).toMatchObject({
      state: 'stale',
      reason: expect.stringContaining('mixed'),
    });
    await local.rebuildStale({ dagId: 'balance' });
    await passMinutes(local, 120);
    expect(await stateOf(local, 'report', LAST)).toBe('built');
  });
});

describe('a report on two running totals of the same flows', () => {
  const report = (work) => consumer('report', [new Asset('fast'), new Asset('slow')], undefined, {}, work);

  test.each([
    ['is slow', () => [chain('slow', lasting(10))]],
    [
      'has a slow DAG before it',
      () => [
        consumer('clean', flows, undefined, {}, lasting(10)),
        chain('slow', undefined, { assets: new Asset('clean') }),
      ],
    ],
  ])('runs each day once after a correction, if one of them %s', async (_, slow) => {
    const { work, take } = journal();
    const local = await builtFor([chain('fast', undefined), ...slow(), report(work)], take);
    await feed(local, 'flows', [FIRST]);
    expect(take()).toEqual([]);
    await passMinutes(local, 120);
    expect(take().sort()).toEqual(['report 03-01', 'report 03-02', 'report 03-03']);
  });

  test('does not wait for an earlier day that failed on no change', async () => {
    const { work, take, broken } = journal();
    const local = await builtFor([chain('fast', undefined), chain('slow', work), report(work)], take);
    broken.add('slow 03-01');
    await local.trigger('slow', { partitionKey: FIRST }).then(local.settle);
    await feed(local, 'flows', [LAST]);
    expect(take()).toEqual(['slow 03-01', 'slow 03-03', 'report 03-03']);
  });
});

test.each([
  ['offsets', new OffsetMapper({ upstreamMapper: new StartOfDayMapper(), offsets: [-2, 0] })],
  ['a function', toDays((key) => (key === FIRST ? [FIRST, LAST] : key))],
])(
  'a chain that reads the flows of two days before through %s runs each day once after a correction',
  async (_, mapper) => {
    const { work, take } = journal();
    const schedule = new PartitionedAssetTimetable({ assets: flows, defaultPartitionMapper: mapper });
    const balance = single('balance', { schedule, dependsOnPast: true, ...dates }, lasting(10, { finish: work }));
    const local = await localPipelines([balance], { now: '2026-04-01T00:00Z' });
    await feed(local, 'flows', ['2026-02-27', '2026-02-28', ...KEYS]);
    await passMinutes(local, 120);
    take();
    await feed(local, 'flows', [FIRST]);
    await passMinutes(local, 120);
    expect(take()).toEqual(['balance 03-01', 'balance 03-02', 'balance 03-03']);
  },
);

test('a report is mixed if the chain has carried a correction forward that its other input lacks', async () => {
  const before = new OffsetMapper({ upstreamMapper: new StartOfDayMapper(), offsets: [-1] });
  const dags = [
    chain('balance', undefined),
    consumer('clean', flows, undefined, { onLateData: 'mark-stale' }),
    consumer('report', [new Asset('balance'), new Asset('clean')], undefined, {
      partitionMapperConfig: { clean: before },
    }),
  ];
  const local = await localPipelines(dags, { now: '2026-04-01T00:00Z' });
  await feed(local, 'flows', [FIRST, LAST, SECOND, SECOND]);
  expect(await local.explain('report', LAST)).toMatchObject({
    state: 'stale',
    reason: expect.stringContaining('mixed'),
  });
});

test('a report waits for a chain that read a corrected day of its window as a snapshot', async () => {
  const { work, take } = journal();
  const trades = external('trades', '@daily', DAYS);
  const twoDays = new RollingMapper({ upstreamMapper: new StartOfDayMapper(), size: 2 });
  const dags = [
    chain('balance', lasting(10), { assets: [trades, asOf(flows)] }),
    consumer('report', [flows, new Asset('balance')], undefined, { partitionMapperConfig: { flows: twoDays } }, work),
  ];
  const local = await builtFor(dags, take);
  await feed(local, 'trades', KEYS);
  await passMinutes(local, 120);
  take();
  await feed(local, 'flows', [FIRST]);
  await passMinutes(local, 120);
  expect(take()).toEqual(['report 03-02', 'report 03-03']);
});

test('a report does not wait for a failed partition of the chain in a segment that a deploy has removed', async () => {
  const { work, broken } = journal();
  const threeDays = new RollingMapper({ upstreamMapper: new StartOfDayMapper(), size: 3 });
  const inRegions = external('flows', '@daily', { ...DAYS, segments: ['eu'] });
  const local = await localPipelines([chain('balance', work, { assets: inRegions })], { now: '2026-04-01T00:00Z' });
  await feed(local, 'flows', [`eu|${FIRST}`]);
  broken.add('balance eu|03-01');
  await feed(local, 'flows', [`eu|${FIRST}`]);
  await local.redeploy([
    chain('balance', work),
    consumer('report', [flows, new Asset('balance')], undefined, { partitionMapperConfig: { flows: threeDays } }),
  ]);
  await feed(local, 'flows', KEYS);
  expect([await stateOf(local, 'balance', LAST), await stateOf(local, 'report', LAST)]).toEqual(['built', 'built']);
});

test("a report waits for the chain's first day although its window begins before the chain's start date", async () => {
  const { work, take } = journal();
  const fourDays = new RollingMapper({ upstreamMapper: new StartOfDayMapper(), size: 4 });
  const dags = [
    chain('balance', lasting(10)),
    consumer('report', [flows, new Asset('balance')], undefined, { partitionMapperConfig: { flows: fourDays } }, work),
  ];
  const local = await builtFor(dags, take);
  await feed(local, 'flows', ['2026-02-28']);
  await passMinutes(local, 60);
  take();
  await feed(local, 'flows', [FIRST]);
  expect(take()).toEqual([]);
  await passMinutes(local, 60);
  expect([take(), await stateOf(local, 'report', LAST)]).toEqual([['report 03-03'], 'built']);
});

test('a report waits for a chain that a function maps, until the correction of an earlier day has come through', async () => {
  const { work, take } = journal();
  const schedule = new PartitionedAssetTimetable({ assets: flows, defaultPartitionMapper: toDays((key) => key) });
  const threeDays = new RollingMapper({ upstreamMapper: new StartOfDayMapper(), size: 3 });
  const dags = [
    single('balance', { schedule, dependsOnPast: true, ...dates }, lasting(10)),
    consumer('report', [flows, new Asset('balance')], undefined, { partitionMapperConfig: { flows: threeDays } }, work),
  ];
  const local = await builtFor(dags, take);
  await feed(local, 'flows', [FIRST]);
  expect([take(), await stateOf(local, 'report', LAST)]).toEqual([[], 'stale']);
  await passMinutes(local, 120);
  expect([take(), await stateOf(local, 'report', LAST)]).toEqual([['report 03-03'], 'built']);
});

test('a chain runs each day once after a correction, in whatever order its function lists the days', async () => {
  const { work, take } = journal();
  const schedule = new PartitionedAssetTimetable({
    assets: flows,
    defaultPartitionMapper: toDays(() => [SECOND, FIRST]),
  });
  const balance = single('balance', { schedule, dependsOnPast: true, maxActiveRuns: 2, ...dates }, work);
  const local = await builtFor([balance], take);
  await feed(local, 'flows', [FIRST]);
  expect(take()).toEqual(['balance 03-01', 'balance 03-02']);
});

test('a marked day is stale as soon as a rerun of the day before has overwritten that with bad data', async () => {
  const schedule = new PartitionedAssetTimetable({ assets: [flows, external('rates', '@daily', DAYS)] });
  const balance = dag('balance', { schedule, dependsOnPast: true, ...dates }, ({ task }) => {
    const write = task('write', { outlets: [new Asset('balance')], onFailure: 'keep' }, lasting(10));
    task('notify', { after: [write] }, lasting(30));
  });
  const local = await builtFor([balance], nothing);
  await feed(local, 'rates', [FIRST]);
  await passMinutes(local, 60);
  await feed(local, 'rates', [FIRST]);
  await local.invalidate('rates', { partitionKey: FIRST });
  await local.settle();
  await local.mark('balance', SECOND, 'built');
  expect(await stateOf(local, 'balance', SECOND)).toBe('built');
  await passMinutes(local, 15);
  expect(await statesOf(local, 'balance', { from: FIRST, to: SECOND })).toEqual(['running', 'stale']);
});

test('a report is mixed if one input has a correction through a snapshot that the chain lacks', async () => {
  const marksStale = { onLateData: 'mark-stale' } as const;
  const schedule = new PartitionedAssetTimetable({ assets: flows, ...marksStale });
  const dags = [
    single('balance', { schedule, dependsOnPast: true, ...dates }),
    consumer('valued', [external('trades', '@daily', DAYS), asOf(new Asset('rates'))]),
    single('rates', { schedule: new PartitionedAssetTimetable({ assets: flows }), startDate: FIRST, endDate: FIRST }),
    consumer('report', [new Asset('balance'), new Asset('valued')]),
  ];
  const local = await builtFor(dags, nothing);
  await feed(local, 'trades', [LAST]);
  expect(await stateOf(local, 'report', LAST)).toBe('built');
  await feed(local, 'flows', [FIRST]);
  expect(await local.explain('report', LAST)).toMatchObject({
    state: 'stale',
    reason: expect.stringContaining('mixed'),
  });
});

test('a report on a chain and on a second chain behind it is mixed if only the first has an earlier rebuild', async () => {
  const schedule = new PartitionedAssetTimetable({ assets: new Asset('balance'), onLateData: 'mark-stale' });
  const dags = [
    chain('balance', undefined),
    single('interest', { schedule, dependsOnPast: true, ...dates }),
    consumer('report', [new Asset('balance'), new Asset('interest')]),
  ];
  const local = await localPipelines(dags, { now: '2026-04-01T00:00Z' });
  await feed(local, 'flows', [FIRST, FIRST, SECOND]);
  expect(await local.explain('report', SECOND)).toMatchObject({
    state: 'stale',
    reason: expect.stringContaining('mixed'),
  });
});

test.each([
  ['another chain', { dependsOnPast: true }, undefined],
  [
    'a rolling window',
    { maxActiveRuns: 1 },
    new OffsetMapper({ upstreamMapper: new StartOfDayMapper(), offsets: [-1, 0] }),
  ],
])('a chain behind %s runs each day once after a correction', async (_, options, defaultPartitionMapper) => {
  const { work, take } = journal();
  const schedule = new PartitionedAssetTimetable({ assets: flows, defaultPartitionMapper });
  const balance = dag('balance', { schedule, ...options, ...dates }, ({ task }) => {
    task('write', { outlets: [new Asset('balance')], onFailure: 'keep' }, lasting(10));
  });
  const local = await builtFor([balance, chain('interest', work, { assets: new Asset('balance') })], take);
  await feed(local, 'flows', ['2026-02-28']);
  await passMinutes(local, 120);
  take();
  await feed(local, 'flows', [FIRST]);
  await passMinutes(local, 120);
  expect(take()).toEqual(['interest 03-01', 'interest 03-02', 'interest 03-03']);
});

test('a report is mixed if a chain lacks a rebuild of an earlier day, which reached it through the other outlet', async () => {
  const [left, right] = [new Asset('left'), new Asset('right')];
  const twoDays = new RollingMapper({ upstreamMapper: new StartOfDayMapper(), size: 2 });
  const schedule = new PartitionedAssetTimetable({ assets: right, onLateData: 'mark-stale' });
  const dags = [
    dag('split', { schedule: new PartitionedAssetTimetable({ assets: flows }) }, ({ task }) => {
      task('work', { outlets: [left, right] }, nothing);
    }),
    single('balance', { schedule, dependsOnPast: true, ...dates }),
    consumer('report', [left, new Asset('balance')], undefined, { partitionMapperConfig: { left: twoDays } }),
  ];
  const local = await builtFor(dags, nothing);
  await feed(local, 'flows', [FIRST]);
  expect(await local.explain('report', SECOND)).toMatchObject({
    state: 'stale',
    reason: expect.stringContaining('mixed'),
  });
});
