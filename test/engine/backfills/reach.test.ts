import { Asset, CronPartitionTimetable, dag, latest, PartitionedAssetTimetable, Pool, poll } from 'partiflow';
import { localPipelines } from 'partiflow/testing';
import { describe, expect, test } from 'vitest';
import { byDay, consumer, DAYS, external, feed, journal, producer, single, stateOf, statesOf } from '../pipelines.js';

const now = '2026-03-10T00:30:00Z';
const range = { from: '2026-03-01', to: '2026-03-02' };
const on = (id) => new PartitionedAssetTimetable({ assets: new Asset(id) });

function shop(invoices = {}) {
  const { work, take, broken } = journal();
  const dags = [
    producer('raw', '@daily', DAYS, {}, work),
    consumer('clean', 'raw', undefined, {}, work),
    single('invoices', { schedule: on('clean'), ...invoices }, work),
    consumer('archive', 'invoices', undefined, {}, work),
    single('table', { schedule: latest(new Asset('clean')) }, work),
    single('crm', { schedule: new Asset('table'), ...invoices }, work),
  ];
  const dagsRun = () => [...new Set(take().map((name) => name.split(' ')[0]))].sort();
  return { dags, dagsRun, take, broken };
}

describe('a live request that meets a repair which has yet to start', () => {
  const [day, next] = ['2026-03-09', '2026-03-10'];
  const oneDay = (key) => ({ from: key, to: key, reprocess: 'all' });

  test.each([
    ['a trigger without downstream', (local) => local.trigger('clean', { partitionKey: day, downstream: false })],
    ['a backfill without downstream', (local) => local.backfill('clean', { ...oneDay(day), downstream: false })],
    ['a backfill that leaves a DAG out', (local) => local.backfill('clean', oneDay(day))],
  ])('a correction still reaches what %s does not', async (_, repair) => {
    const { dags, take } = shop({ backfill: false });
    const local = await localPipelines(dags, { now });
    await local.trigger('raw', { partitionKey: day }).then(local.settle);
    await local.pause('clean');
    await repair(local).then(local.settle);
    await local.trigger('raw', { partitionKey: day }).then(local.settle);
    take();
    await local.resume('clean').then(local.settle);
    expect(take().filter((name) => name.endsWith('03-09'))).toEqual([
      'clean 03-09',
      'clean 03-09',
      'invoices 03-09',
      'archive 03-09',
    ]);
    expect(await stateOf(local, 'archive', day)).toBe('built');
  });

  test('a tick that waited for the day before still reaches a DAG that the backfill of both leaves out', async () => {
    const { work, take, broken } = journal();
    const raw = producer('raw', '@daily', DAYS, { dependsOnPast: true, startDate: day }, work);
    broken.add('raw 03-09');
    const local = await localPipelines([raw, single('invoices', { schedule: on('raw'), backfill: false }, work)], {
      now,
    });
    await local.advanceTo('2026-03-11T00:30:00Z');
    expect(take()).toEqual(['raw 03-09']);
    broken.clear();
    await local.backfill('raw', { from: day, to: next, reprocess: 'failed' }).then(local.settle);
    expect(take()).toEqual(['raw 03-09', 'raw 03-10', 'raw 03-10', 'invoices 03-10']);
  });

  test('a DAG that nothing reads runs once for both', async () => {
    const { dags, take } = shop();
    const local = await localPipelines(dags, { now });
    await local.pause('archive');
    await local.trigger('archive', { partitionKey: day, downstream: false });
    await local.trigger('raw', { partitionKey: day }).then(local.settle);
    take();
    await local.resume('archive').then(local.settle);
    expect(take()).toEqual(['archive 03-09']);
  });
});

describe('what a repair leaves out', () => {
  test.each([
    ['backfill: false', { backfill: false }, {}, 'option'],
    ['except', {}, { except: ['invoices', 'crm'] }, 'except'],
  ])(
    '%s keeps a DAG and what lies behind it from running, and the dry run lists them',
    async (_, option, given, cause) => {
      const { dags, dagsRun } = shop(option);
      const local = await localPipelines(dags, { now });
      const dry = await local.backfill('raw', { ...range, ...given, dryRun: true });
      expect(dry.dags.map(({ dagId }) => dagId)).toEqual(['raw', 'clean']);
      expect(dry.leftOut).toEqual([
        { dagId: 'invoices', cause },
        { dagId: 'archive', cause: 'behind', behind: 'invoices' },
        { dagId: 'crm', cause },
      ]);
      await local.backfill('raw', { ...range, ...given });
      await local.settle();
      expect(dagsRun()).toEqual(['clean', 'raw', 'table']);
      await local.backfill('invoices', range);
      await local.trigger('raw', { partitionKey: '2026-03-03' });
      await local.settle();
      expect(dagsRun()).toEqual(['archive', 'clean', 'crm', 'invoices', 'raw', 'table']);
    },
  );

  test("it is still left out when the backfill's failed run is rerun, and by a rebuild", async () => {
    const { dags, dagsRun, broken } = shop({ backfill: false });
    const local = await localPipelines(dags, { now });
    await local.trigger('raw', { partitionKey: '2026-03-01' });
    await local.settle();
    broken.add('raw 03-01');
    await local.backfill('raw', { ...range, reprocess: 'all' });
    await local.settle();
    broken.clear();
    dagsRun();
    await local.rerun('raw', '2026-03-01');
    await local.settle();
    expect(dagsRun()).toEqual(['clean', 'raw', 'table']);
    expect(await local.rebuildStale()).toMatchObject({
      id: null,
      leftOut: [{ dagId: 'invoices' }, { dagId: 'archive' }],
    });
    await local.rebuildStale({ dagId: 'invoices' });
    await local.settle();
    expect(dagsRun()).toEqual(['archive', 'invoices']);
  });

  test('it is left out of the repair of a latest input that it stood on', async () => {
    const { work, take } = journal();
    const schedule = new PartitionedAssetTimetable({
      assets: [external('rates', '@daily', DAYS), latest(new Asset('dim'))],
    });
    const local = await localPipelines(
      [producer('dim', '@daily', DAYS), single('invoices', { schedule, backfill: false }, work)],
      { now },
    );
    await local.trigger('dim', { partitionKey: '2026-03-01' });
    await feed(local, 'rates', ['2026-03-01']);
    await local.invalidate('dim', { partitionKey: '2026-03-01' });
    await local.settle();
    await local.rebuildStale();
    await local.settle();
    expect([take(), await stateOf(local, 'dim', '2026-03-01'), await stateOf(local, 'invoices', '2026-03-01')]).toEqual(
      [['invoices 03-01'], 'built', 'stale'],
    );
  });

  test('what lies behind it is left out although a second producer of its outlet runs', async () => {
    const { work, take } = journal();
    const estimates = dag('estimates', { schedule: on('raw') }, ({ task }) => {
      task('work', { outlets: [new Asset('invoices')] }, work);
    });
    const dags = [
      producer('raw', '@daily', DAYS, {}, work),
      single('invoices', { schedule: on('raw'), backfill: false }, work),
      estimates,
      single('archive', { schedule: latest(new Asset('invoices')) }, work),
    ];
    const local = await localPipelines(dags, { now });
    const { leftOut } = await local.backfill('raw', { from: range.from, to: range.from });
    await local.settle();
    expect(leftOut.map(({ dagId }) => dagId)).toEqual(['invoices', 'archive']);
    expect(take()).toEqual(['raw 03-01', 'estimates 03-01']);
  });

  test('it is left out if it is deployed after the backfill began', async () => {
    const { work, take, broken } = journal();
    const raw = producer('raw', '@daily', DAYS, {}, work);
    const local = await localPipelines([raw], { now });
    broken.add('raw 03-01');
    await local.backfill('raw', range).then(local.settle);
    broken.clear();
    await local.redeploy([raw, single('invoices', { schedule: on('raw'), backfill: false }, work)]);
    take();
    await local.rerun('raw', '2026-03-01').then(local.settle);
    expect(take()).toEqual(['raw 03-01']);
  });

  test('what lies behind it is left out of the repair of a latest input too', async () => {
    const { work, take } = journal();
    const schedule = new PartitionedAssetTimetable({ assets: [new Asset('invoices'), latest(new Asset('raw'))] });
    const dags = [
      producer('raw', '@daily', DAYS),
      single('invoices', { schedule: on('raw'), backfill: false }, work),
      single('archive', { schedule }, work),
    ];
    const local = await localPipelines(dags, { now });
    for (const partitionKey of ['2026-03-02', '2026-03-01'])
      await local.trigger('raw', { partitionKey }).then(local.settle);
    await local.invalidate('raw', { partitionKey: '2026-03-02' }).then(local.settle);
    take();
    await local.backfill('raw', { from: '2026-03-02', to: '2026-03-02', reprocess: 'all' }).then(local.settle);
    expect([take(), await stateOf(local, 'archive', '2026-03-01')]).toEqual([[], 'stale']);
  });

  test('a trigger without downstream runs nothing else, not even the later days, and leaves them stale', async () => {
    const { work, take } = journal();
    const dags = [
      producer('d', '@daily', DAYS, { dependsOnPast: true, startDate: '2026-03-08' }, work),
      consumer('c', 'd', undefined, {}, work),
    ];
    const local = await localPipelines(dags, { now });
    await local.settle();
    take();
    await local.trigger('d', { partitionKey: '2026-03-08', downstream: false });
    await local.settle();
    expect([take(), await statesOf(local, 'd'), await stateOf(local, 'c', '2026-03-08')]).toEqual([
      ['d 03-08'],
      ['built', 'stale'],
      'stale',
    ]);
  });

  test('a task can tell why it runs', async () => {
    const seen = [];
    const local = await localPipelines(
      [producer('d', '@daily', DAYS, {}, ({ dagRun }) => seen.push([dagRun.cause, dagRun.backfillId]))],
      { now },
    );
    const { id } = await local.backfill('d', { from: '2026-03-01', to: '2026-03-01' });
    await local.advanceTo('2026-03-11T00:00:00Z');
    expect(seen).toEqual([
      ['backfill', id],
      ['schedule', null],
    ]);
  });
});

describe('cancelling a backfill', () => {
  async function pooled(options = {}) {
    const calls = [];
    let isDone = true;
    const job = poll({
      start: ({ partitions }) => calls.push(`start ${partitions[0].key}`),
      check: () => ({ done: isDone }),
      cancel: () => calls.push('stop'),
      every: { minutes: 10 },
      timeout: { days: 1 },
    });
    const d = dag(
      'd',
      { schedule: new CronPartitionTimetable('@daily', { ...DAYS, runOffset: -1 }), ...options },
      ({ task }) => {
        task('job', { pool: new Pool('p', { slots: 1 }), outlets: [new Asset('d')] }, job);
      },
    );
    const local = await localPipelines([d], { now });
    await local.trigger('d', { partitionKey: '2026-03-04' });
    await local.advanceTo('2026-03-10T01:00:00Z');
    [isDone, calls.length] = [false, 0];
    const { id } = await local.backfill('d', { from: '2026-03-01', to: '2026-03-04', reprocess: 'all' });
    await local.settle();
    const finish = () => {
      isDone = true;
      return local.advanceTo(new Date(+local.now() + 3 * 3_600_000));
    };
    return { local, id, calls, finish, states: () => statesOf(local, 'd', { from: '2026-03-01', to: '2026-03-04' }) };
  }

  test.each([
    [{}, ['built', 'missing', 'missing', 'built']],
    [{ partitionsPerRun: 2 }, ['built', 'built', 'missing', 'built']],
  ])(
    'withdraws the runs that only wait for a pool, and leaves their partitions as they were (%j)',
    async (options, left) => {
      const { local, id, calls, finish, states } = await pooled(options);
      await local.cancelBackfill(id);
      await finish();
      expect([calls, await states()]).toEqual([['start 2026-03-01'], left]);
      expect(local.notices().map(({ type }) => type)).toEqual(['Backfill Ended']);
      await local.resumeBackfill(id);
      await finish();
      expect(await local.getBackfill(id)).toMatchObject({ state: 'success', counts: { success: 4 } });
    },
  );

  test('with now also stops the started ones, even after a plain cancel', async () => {
    const { local, id, calls, states } = await pooled();
    await local.cancelBackfill(id);
    await local.cancelBackfill(id, { now: true, reason: 'Wrong range' });
    await local.settle();
    expect([calls, await states()]).toEqual([
      ['start 2026-03-01', 'stop'],
      ['failed', 'missing', 'missing', 'built'],
    ]);
    expect((await local.run('d', '2026-03-01')).cancelledBy.reason).toBe('Wrong range');
  });
});

describe('upstream', () => {
  test('builds what the range lacks at any depth, once, and names what nobody can build', async () => {
    const { work, take } = journal();
    const dags = [
      producer('hours', '0 */12 * * *', {}, {}, work),
      consumer('days', 'hours', byDay(), {}, work),
      producer('dim', '@daily', DAYS, {}, work),
      consumer(
        'report',
        [new Asset('days'), external('rates', '@daily', DAYS), latest(new Asset('dim'))],
        undefined,
        {},
        work,
      ),
    ];
    const local = await localPipelines(dags, { now });
    await feed(local, 'rates', ['2026-03-01']);
    await local.trigger('hours', { partitionKey: '2026-03-01T00:00:00' });
    await local.settle();
    take();
    const dry = await local.backfill('report', { ...range, upstream: true, dryRun: true });
    expect(dry.unbuildable).toEqual([{ asset: 'rates', count: 1, keys: ['2026-03-02'] }]);
    const { id } = await local.backfill('report', { ...range, upstream: true, params: {} });
    await local.settle();
    expect(take()).toEqual([
      'hours 03-01T12:00:00',
      'hours 03-02T00:00:00',
      'hours 03-02T12:00:00',
      'days 03-01',
      'days 03-02',
      'dim 03-09',
      'report 03-01',
    ]);
    expect(await local.getBackfill(id)).toMatchObject({
      state: 'success',
      counts: { success: dry.counts.total, waiting: 1 },
    });
  });

  test('mends failed and withdrawn inputs, keeps to the path without downstream, and stops at a DAG that is left out', async () => {
    const { dags, take, broken } = shop();
    const local = await localPipelines(dags, { now });
    broken.add('raw 03-02');
    await local.backfill('raw', range);
    await local.settle();
    await local.invalidate('raw', { partitionKey: '2026-03-01' });
    await local.settle();
    broken.clear();
    take();
    const options = { ...range, upstream: true, downstream: false, reprocess: 'all' };
    expect((await local.backfill('invoices', { ...options, except: ['raw'], dryRun: true })).leftOut).toEqual([
      { dagId: 'raw', cause: 'except' },
    ]);
    await local.backfill('invoices', options);
    await local.settle();
    expect(take()).toEqual([
      'raw 03-01',
      'raw 03-02',
      'clean 03-01',
      'clean 03-02',
      'invoices 03-01',
      'invoices 03-02',
    ]);
  });
});

test('a live event that came while a table waited for a repair still runs it after a repair without downstream', async () => {
  const { dags, take } = shop();
  const local = await localPipelines(dags, { now });
  await local.trigger('raw', { partitionKey: range.to }).then(local.settle);
  await local.invalidate('clean', { partitionKey: range.to }).then(local.settle);
  await local.trigger('raw', { partitionKey: range.from }).then(local.settle);
  take();
  await local
    .backfill('clean', { from: range.to, to: range.to, reprocess: 'all', downstream: false })
    .then(local.settle);
  expect(take()).toEqual(['clean 03-02', 'table', 'crm']);
});

test.each([
  ['a table', { codeVersion: '1' }],
  ['a DAG without partitions', {}],
])('%s that a trigger leaves out is stale until it has run', async (_, options) => {
  const { work, take } = journal();
  const table = single('table', { schedule: latest(new Asset('raw')), ...options }, work);
  const local = await localPipelines([producer('raw', '@daily', DAYS, {}, work), table], { now });
  const load = (downstream) => local.trigger('raw', { partitionKey: '2026-03-01', downstream }).then(local.settle);
  await load(true);
  take();
  await load(false);
  expect([take().length, await stateOf(local, 'table')]).toEqual([1, 'stale']);
  await load(true);
  expect(await stateOf(local, 'table')).toBe('built');
});
