import * as api from 'partiflow';
import { localPipelines } from 'partiflow/testing';
import { describe, expect, test } from 'vitest';
import { countedHost } from '../../../bench/counted-host.js';
import { MINUTE } from '../../../lib/common/time.js';
import { diamondOf } from '../../../lib/define/diamonds.js';
import {
  byDay,
  consumer,
  DAYS,
  days,
  external,
  feed,
  hoursOf,
  journal,
  keysRun,
  nothing,
  producer,
  single,
  stateOf,
} from '../pipelines.js';
import { lasting, passMinutes } from '../slow-work.js';

const { Asset, dag, PartitionedAssetTimetable, poll } = api;
const now = '2026-04-01T00:00:00Z';
const KEY = '2026-03-01';
const a = external('a', '@daily', DAYS);
const [b, x] = [new Asset('b'), external('x', '@daily', DAYS)];
const byMonth = () => new api.RollupMapper({ upstreamMapper: new api.StartOfMonthMapper() });

/** Takes this long on the virtual clock. */
const slow = (id: string, assets: api.AssetCondition, minutes: number) =>
  dag(id, { schedule: new PartitionedAssetTimetable({ assets }) }, ({ task }) => {
    const job = poll({ start: () => null, check: () => ({ done: true }), every: { minutes }, timeout: { hours: 1 } });
    task('work', { outlets: [new Asset(id)] }, job);
  });

async function built(middle: (work) => api.Dag[] = (work) => [consumer('b', a, undefined, {}, work)], last = {}) {
  const { work, broken, take } = journal();
  const local = await localPipelines([...middle(work), consumer('c', [a, b], undefined, last, work)], { now });
  await feed(local, 'a', [KEY]);
  await local.advanceTo('2026-04-01T01:00Z');
  take();
  return { local, broken, take };
}

describe('a correction to A, where C needs A and B, and B needs A', () => {
  test('runs B and then C, once each', async () => {
    const { local, take } = await built();
    await feed(local, 'a', [KEY]);
    expect(take()).toEqual(['b 03-01', 'c 03-01']);
    expect((await local.lineage('c', KEY)).items.map(({ version }) => version)).toEqual([2, 2]);
  });

  test('leaves C stale and blocked while B has failed, and runs it once B is mended', async () => {
    const { local, take, broken } = await built();
    broken.add('b 03-01');
    await feed(local, 'a', [KEY]);
    expect(await local.explain('c', KEY)).toMatchObject({ state: 'stale', blockedBy: [{ dagId: 'b', key: KEY }] });
    expect((await local.health('c')).stale).toBe(1);
    broken.clear();
    await local.rerun('b', KEY);
    await local.settle();
    expect([take(), await stateOf(local, 'c', KEY)]).toEqual([['b 03-01', 'b 03-01', 'c 03-01'], 'built']);
  });

  test('runs C when B succeeds without publishing', async () => {
    let isSilent = false;
    const quiet = (work) => (context) => {
      work(context);
      if (isSilent) context.skip();
    };
    const { local, take } = await built((work) => [consumer('b', a, undefined, {}, quiet(work))]);
    isSilent = true;
    await feed(local, 'a', [KEY]);
    expect(take()).toEqual(['b 03-01', 'c 03-01']);
  });

  test('waits for a paused B and says so, unless C is triggered', async () => {
    const { local, take } = await built();
    await local.pause('b');
    await feed(local, 'a', [KEY]);
    const { reason, waitsFor } = await local.explain('c', KEY);
    expect([take(), waitsFor]).toEqual([[], { dagId: 'b', key: KEY }]);
    expect(reason).toContain('The DAG b is paused');
    expect(await local.plumbing.consequences([{ asset: 'a', partitionKey: KEY, dagId: 'c' }])).toMatchObject({
      paused: ['b'],
    });
    await local.trigger('c', { partitionKey: KEY });
    await local.settle();
    await local.resume('b');
    await local.settle();
    expect(take()).toEqual(['c 03-01', 'b 03-01', 'c 03-01']);
  });

  test('does not wait for a B that only marks itself stale', async () => {
    const { local, take } = await built((work) => [consumer('b', a, undefined, { onLateData: 'mark-stale' }, work)]);
    await feed(local, 'a', [KEY]);
    expect(take()).toEqual(['c 03-01']);
  });

  test('does not wait for a B that is short of other inputs', async () => {
    const { work, take } = journal();
    const dags = [consumer('b', [a, x], undefined, {}, work), consumer('c', api.anyOf(a, b), undefined, {}, work)];
    await feed(await localPipelines(dags, { now }), 'a', [KEY, KEY]);
    expect(take()).toEqual(['c 03-01', 'c 03-01']);
  });

  test('does not wait for an atomic B that failed on a change of its own', async () => {
    const { work, take, broken } = journal();
    const mappers = { partitionMapperConfig: { a: byMonth(), b: byMonth() } };
    const atomic = dag('b', { schedule: new PartitionedAssetTimetable({ assets: [a, x] }) }, ({ task }) => {
      task('work', { outlets: [b], onFailure: 'keep' }, work);
    });
    const dags = [atomic, consumer('c', [a, b], undefined, mappers, work)];
    const local = await localPipelines(dags, { now });
    for (const asset of ['x', 'a']) await feed(local, asset, days('2026-03', 31));
    broken.add('b 03-05');
    await feed(local, 'x', ['2026-03-05']);
    take();
    await feed(local, 'a', ['2026-03-09']);
    expect(take()).toEqual(['b 03-09', 'c 03']);
  });

  test('stops waiting at a deadline whose action is to run', async () => {
    const { local, take } = await built(undefined, { deadline: { after: { hours: 6 }, action: 'run' } });
    await feed(local, 'a', ['2026-04-01']);
    await local.pause('b');
    await feed(local, 'a', ['2026-04-01']);
    take();
    await local.advanceTo('2026-04-02T07:00Z');
    expect(take()).toEqual(['c 04-01']);
  });

  test('takes back a run of C that was queued before the change', async () => {
    const { local, take } = await built();
    await local.pause('c');
    await feed(local, 'a', [KEY]);
    await local.pause('b');
    await feed(local, 'a', [KEY]);
    for (const id of ['c', 'b']) await local.resume(id).then(local.settle);
    expect(take()).toEqual(['b 03-01', 'b 03-01', 'c 03-01']);
  });

  test('lets C go when a deploy removes the B that it waits for', async () => {
    const { local } = await built();
    await local.pause('b');
    await feed(local, 'a', [KEY]);
    await local.redeploy([consumer('c', a)]);
    await local.settle();
    expect(await stateOf(local, 'c', KEY)).toBe('built');
  });

  test('twice in quick succession still runs C once, and steady input does not starve it', async () => {
    const { local, take } = await built(() => [slow('b', a, 5)]);
    const correct = async (times: number) => {
      for (let count = 0; count < times; count++) {
        await local.emit('a', { partitionKey: KEY });
        await local.advanceTo(new Date(local.now().getTime() + 3 * MINUTE));
      }
    };
    await correct(2);
    await local.advanceTo('2026-04-01T02:00Z');
    expect(take()).toEqual(['c 03-01']);
    await correct(40);
    expect(take().length).toBeGreaterThanOrEqual(3);
  });
});

describe('a change runs the last DAG once', () => {
  test('through a longer path and a rollup', async () => {
    const { work, take } = journal();
    const hours = external('hours', '@hourly');
    const mappers = { partitionMapperConfig: { hours: byDay(), daily: new api.StartOfDayMapper() } };
    const dags = [
      slow('clean', hours, 5),
      consumer('daily', 'clean', byDay(), {}, work),
      consumer('check', [hours, new Asset('daily')], undefined, mappers, work),
    ];
    const local = await localPipelines(dags, { now });
    await feed(local, 'hours', hoursOf(KEY));
    await local.advanceTo('2026-04-01T01:00Z');
    take();
    await feed(local, 'hours', [`${KEY}T07`]);
    await local.advanceTo('2026-04-01T02:00Z');
    expect(take()).toEqual(['daily 03-01', 'check 03-01']);
  });

  test('where it is spread over a rolling window and gathered again', async () => {
    const { work, take } = journal();
    const rolling = new api.RollingMapper({ upstreamMapper: new api.StartOfDayMapper(), size: 3 });
    const dags = [consumer('avg', a, rolling, {}, work), consumer('month', 'avg', byMonth(), {}, work)];
    const local = await localPipelines(dags, { now });
    await feed(local, 'a', ['2026-02-27', '2026-02-28', ...days('2026-03', 31)]);
    take();
    await feed(local, 'a', ['2026-03-10']);
    expect(take()).toEqual(['avg 03-10', 'avg 03-11', 'avg 03-12', 'month 03']);
  });

  test('where one run publishes two of its inputs in turn', async () => {
    const [first, second] = [new Asset('first'), new Asset('second')];
    const load = dag('load', { schedule: new api.CronPartitionTimetable('@yearly') }, ({ task }) => {
      const job = poll({
        start: () => null,
        check: () => ({ done: true }),
        every: { minutes: 5 },
        timeout: { hours: 1 },
      });
      task('second', { after: [task('first', { outlets: [first] }, () => {})], outlets: [second] }, job);
    });
    const local = await localPipelines([load, consumer('join', [first, second])], { now });
    for (const until of ['01:00', '02:00']) {
      await local.trigger('load', { partitionKey: '2025' });
      await local.advanceTo(`2026-04-01T${until}Z`);
    }
    expect(await keysRun(local, 'join')).toHaveLength(2);
  });
});

test('a backfill in which B fails leaves C blocked, and a dry run of C alone says so too', async () => {
  const { work, take, broken } = journal();
  const dags = [
    producer('a', '@daily', DAYS, { startDate: KEY, endDate: KEY }, work),
    consumer('b', 'a', undefined, {}, work),
    consumer('c', [new Asset('a'), b], undefined, {}, work),
  ];
  const local = await localPipelines(dags, { now });
  const range = { from: KEY, to: KEY, reprocess: 'all' } as const;
  await local.backfill('a', range).then(local.settle);
  broken.add('b 03-01');
  take();
  const { id } = await local.backfill('a', range);
  await local.settle();
  expect(await local.getBackfill(id)).toMatchObject({ state: 'failed', counts: { success: 1, failed: 1, blocked: 1 } });
  expect((await local.backfill('c', { ...range, dryRun: true })).counts).toMatchObject({ runs: 0, blocked: 1 });
  broken.clear();
  await local.resumeBackfill(id).then(local.settle);
  expect(take()).toEqual(['a 03-01', 'b 03-01', 'b 03-01', 'c 03-01']);
  expect(await local.getBackfill(id)).toMatchObject({ state: 'success', counts: { total: 3, success: 3 } });
});

test('joins of unrelated inputs, and chains of rollups, are no diamonds', async () => {
  const dags = [
    consumer('daily', external('hours', '@hourly'), byDay()),
    consumer('joined', [new Asset('daily'), x], new api.StartOfDayMapper()),
    consumer('month', 'joined', byMonth()),
  ];
  const { graph } = (await countedHost(dags, now)).host.engine;
  expect(graph.dags.map((each) => diamondOf(graph, each))).toEqual([null, null, null]);
});

test('two ways down from a rolling window may bring two of its days, and a run on one that lags is mixed', async () => {
  const [first, second] = ['2026-03-01', '2026-03-02'];
  const upstreamMapper = new api.StartOfDayMapper();
  const dags = [
    consumer('window', external('raw', '@daily', DAYS), new api.RollingMapper({ upstreamMapper, size: 2 }), {
      onLateData: 'mark-stale',
    }),
    consumer('before', 'window', new api.OffsetMapper({ upstreamMapper, offsets: [-1] })),
    consumer('both', [new api.Asset('window'), new api.Asset('before')]),
  ];
  const local = await localPipelines(dags, { now: '2026-04-01T00:00Z' });
  await feed(local, 'raw', ['2026-02-28', first, first, second]);
  expect(await local.explain('both', second)).toMatchObject({
    state: 'stale',
    reason: expect.stringContaining('mixed'),
  });
  await local.trigger('window', { partitionKey: first }).then(local.settle);
  expect(await stateOf(local, 'both', second)).toBe('built');
});

test('C runs once if its B was built without an input that reaches both, and has to run again', async () => {
  const late = new Asset('late');
  const dags = [slow('late', a, 20), consumer('b', api.anyOf(a, late)), consumer('c', [b, late])];
  const local = await localPipelines(dags, { now });
  await feed(local, 'a', [KEY]);
  await local.pause('b');
  await local.advanceTo('2026-04-01T01:00Z');
  expect((await local.explain('c', KEY)).waitsFor).toMatchObject({ dagId: 'b' });
  await local.resume('b').then(local.settle);
  expect(await keysRun(local, 'c')).toHaveLength(1);
});

test('a run is not mixed if none of its inputs has the change that they lack', async () => {
  const twoDays = new api.RollingMapper({ upstreamMapper: new api.StartOfDayMapper(), size: 2 });
  const dags = [
    consumer('b', [a, x], undefined, { onLateData: 'mark-stale' }),
    consumer('d', x, undefined, { onLateData: 'mark-stale' }),
    consumer('c', [a, b, new Asset('d')], twoDays),
  ];
  const local = await localPipelines(dags, { now });
  await feed(local, 'a', [KEY, '2026-02-28']);
  await feed(local, 'x', ['2026-02-28', KEY, KEY]);
  await local.trigger('c', { partitionKey: KEY }).then(local.settle);
  expect([await stateOf(local, 'b', KEY), await stateOf(local, 'c', KEY)]).toEqual(['stale', 'built']);
});

test.each([
  ['the DAG in between has a startDate', a, { startDate: '2026-02-01' }],
  ['its input does not declare its partitions', new Asset('a'), {}],
])('a rolling window that is gathered again is a diamond although %s', async (_, assets, options) => {
  const twoDays = new api.RollingMapper({ upstreamMapper: new api.StartOfDayMapper(), size: 2 });
  const schedule = new PartitionedAssetTimetable({ assets, defaultPartitionMapper: twoDays, onLateData: 'mark-stale' });
  const local = await localPipelines([single('b', { schedule, ...options }), consumer('c', b, twoDays)], { now });
  await feed(local, 'a', ['2026-02-28', KEY, '2026-03-02', KEY]);
  await local.trigger('b', { partitionKey: KEY }).then(local.settle);
  expect(await local.explain('c', '2026-03-02')).toMatchObject({
    state: 'stale',
    reason: expect.stringContaining('mixed'),
  });
});

describe('where C needs one outlet of a run, and B passes on the other', () => {
  async function loaded(passedOn: string, { onLateData, work = nothing } = {}) {
    const schedule = new api.CronPartitionTimetable('@daily', DAYS);
    const load = dag('load', { schedule, startDate: KEY, endDate: KEY }, ({ task }) => {
      const first = task('first', { outlets: [new Asset('first')] }, nothing);
      task(
        'second',
        { after: [first], outlets: [new Asset('second')], onFailure: 'keep' },
        lasting(5, { finish: work }),
      );
    });
    const direct = new Asset(passedOn === 'first' ? 'second' : 'first');
    const dags = [load, consumer('b', passedOn, undefined, { onLateData }, lasting(10)), consumer('c', [direct, b])];
    const local = await localPipelines(dags, { now });
    const reload = () => local.trigger('load', { partitionKey: KEY }).then(() => passMinutes(local, 60));
    await reload();
    return { local, reload };
  }

  test.each(['first', 'second'])('a reload runs C once, if B has the %s', async (passedOn) => {
    const { local, reload } = await loaded(passedOn);
    await reload();
    expect([await keysRun(local, 'c'), await stateOf(local, 'c', KEY)]).toEqual([[KEY, KEY], 'built']);
  });

  test.each(['first', 'second'])('C is mixed if B has the %s, and only marks itself stale', async (passedOn) => {
    const { local, reload } = await loaded(passedOn, { onLateData: 'mark-stale' });
    await reload();
    expect(await local.explain('c', KEY)).toMatchObject({ state: 'stale', reason: expect.stringContaining('mixed') });
  });

  test('C is blocked if the run fails between its outlets', async () => {
    const { work, broken } = journal();
    const { local, reload } = await loaded('second', { work });
    broken.add('load 03-01');
    await reload();
    expect(await local.explain('c', KEY)).toMatchObject({ state: 'stale', blockedBy: [{ dagId: 'load' }] });
  });
});

test('a correction that one function spreads and another gathers runs the last DAG once', async () => {
  const { work, take } = journal();
  const toDays = (map) => new api.ChainMapper([map, new api.StartOfDayMapper()]);
  const schedule = new PartitionedAssetTimetable({
    assets: a,
    defaultPartitionMapper: toDays(() => days('2026-03', 2)),
  });
  const gather = toDays(() => KEY);
  const local = await localPipelines(
    [single('b', { schedule, maxActiveRuns: 1 }, lasting(10)), consumer('c', b, gather, {}, work)],
    { now },
  );
  await feed(local, 'a', [KEY]);
  await passMinutes(local, 60);
  take();
  await feed(local, 'a', [KEY]);
  await passMinutes(local, 60);
  expect([take(), await stateOf(local, 'c', KEY)]).toEqual([['c 03-01'], 'built']);
});

test('a mix is found behind a day that a later start date has taken from the DAG in between', async () => {
  const [first, second] = days('2026-03', 2);
  const clean = external('clean', '@daily', DAYS);
  const twoDays = new api.RollingMapper({ upstreamMapper: new api.StartOfDayMapper(), size: 2 });
  const dagsFrom = (startDate: string) => [
    dag(
      'clean',
      { schedule: new PartitionedAssetTimetable({ assets: a, onLateData: 'mark-stale' }), startDate },
      ({ task }) => void task('work', { outlets: [clean] }, nothing),
    ),
    consumer('report', [a, clean], twoDays),
  ];
  const local = await localPipelines(dagsFrom(first), { now });
  await feed(local, 'a', [first, second]);
  await local.redeploy(dagsFrom(second));
  await feed(local, 'a', [second]);
  expect(await local.explain('report', second)).toMatchObject({
    state: 'stale',
    reason: expect.stringContaining('mixed'),
  });
});

test('a mixed partition stays stale when a deploy changes what a function upstream has captured', async () => {
  const [first, second] = days('2026-03', 2);
  const dagsFor = (target: string) => [
    consumer('b', a, new api.ChainMapper([() => target, new api.StartOfDayMapper()]), { onLateData: 'mark-stale' }),
    consumer('c', [a, b]),
  ];
  const local = await localPipelines(dagsFor(first), { now });
  await feed(local, 'a', [first, first]);
  expect(await stateOf(local, 'c', first)).toBe('stale');
  await local.redeploy(dagsFor(second));
  await local.settle();
  expect((await local.explain('c', first)).reason).toContain('mixed');
});
