import * as api from 'partiflow';
import { Asset } from 'partiflow';
import { localPipelines } from 'partiflow/testing';
import { describe, expect, test } from 'vitest';
import {
  byDay,
  consumer,
  days,
  external,
  feed,
  gate,
  hoursOf,
  keysRun,
  producer,
  single,
  stateOf,
  statesOf,
} from '../pipelines.js';

const now = '2026-03-01T00:00:00Z';
const day = { keyFormat: '%Y-%m-%d' };
const [a, b] = [external('a', '@daily', day), external('b', '@daily', day)];

describe('an input that changed while its consumer was away', () => {
  const mappers = { identity: undefined, rollup: byDay(), function: (key: string) => key };

  test.each(Object.entries(mappers))('makes it stale behind a %s mapper, and a rebuild finds it', async (_, mapper) => {
    const [source, report] = [producer('a', '@daily', day), consumer('report', 'a', mapper)];
    const local = await localPipelines([source, report], { now });
    await local.advanceTo('2026-03-04');
    expect((await local.health('report')).stale).toBe(0);
    await local.redeploy([source]);
    await local.trigger('a', { partitionKey: '2026-03-02' });
    await local.settle();
    await local.redeploy([source, report]);
    await local.settle();

    expect(await statesOf(local, 'report')).toEqual(['built', 'stale', 'built']);
    expect(await local.explain('report', '2026-03-02')).toMatchObject({
      state: 'stale',
      changed: [{ asset: 'a', key: '2026-03-02' }],
    });
    expect(await local.health('report')).toMatchObject({ stale: 1, oldest: { stale: { key: '2026-03-02' } } });
    expect(await keysRun(local, 'report')).toHaveLength(3);
    expect((await local.rebuildStale()).counts.total).toBe(1);
    await local.settle();
    expect((await local.lineage('report', '2026-03-02')).items).toMatchObject([{ version: 2 }]);
    expect((await local.health('report')).stale).toBe(0);
  });

  test('still counts towards a window that is filling', async () => {
    const hours = external('a', '@hourly');
    const [other, daily] = [consumer('other', hours), consumer('daily', hours, byDay())];
    const local = await localPipelines([other, daily], { now });
    const [first, second, ...rest] = hoursOf('2026-02-01');
    await feed(local, 'a', [first]);
    await local.redeploy([other]);
    await feed(local, 'a', rest);
    await local.redeploy([other, daily]);
    await feed(local, 'a', [second]);
    expect((await local.lineage('daily', '2026-02-01')).items).toHaveLength(24);
  });
});

test('an input that a deploy adds makes history stale, and explain names it', async () => {
  const local = await localPipelines([consumer('c', a), consumer('other', b)], { now });
  await feed(local, 'a', ['2026-02-01']);
  await feed(local, 'b', ['2026-02-01']);
  await local.redeploy([consumer('c', [a, b]), consumer('other', b)]);
  await local.settle();
  expect(await local.explain('c', '2026-02-01')).toMatchObject({
    state: 'stale',
    reason: expect.stringContaining('built without b "2026-02-01"'),
  });
  expect((await local.rebuildStale({ dryRun: true })).counts.total).toBe(1);
  await feed(local, 'b', ['2026-02-01']);
  expect((await local.lineage('c', '2026-02-01')).items).toMatchObject([{ asset: 'a' }, { asset: 'b', version: 2 }]);
});

test('an input that a deploy takes away makes history stale, until a rollback', async () => {
  const local = await localPipelines([consumer('c', [a, b])], { now });
  await feed(local, 'a', ['2026-02-01']);
  await feed(local, 'b', ['2026-02-01']);
  await local.redeploy([consumer('c', a)]);
  expect(await local.explain('c', '2026-02-01')).toMatchObject({
    state: 'stale',
    reason: expect.stringContaining('built from b "2026-02-01"'),
  });
  await local.redeploy([consumer('c', [a, b])]);
  expect([await stateOf(local, 'c', '2026-02-01'), (await local.health('c')).stale]).toEqual(['built', 0]);
});

describe('a window that is not the one that was built', () => {
  test('is stale when the week starts on another day, and runs again only once it is whole', async () => {
    const weekly = (weekStart) =>
      consumer('w', a, new api.RollupMapper({ upstreamMapper: new api.StartOfWeekMapper({ weekStart }) }));
    const local = await localPipelines([weekly('monday')], { now });
    await feed(local, 'a', days('2026-02', 7, 2));
    await local.redeploy([weekly('sunday')]);
    expect(await local.explain('w', '2026-02-08')).toMatchObject({
      state: 'stale',
      missingCount: 6,
      reason: expect.stringContaining('another window'),
    });
    await feed(local, 'a', days('2026-02', 5, 9));
    expect(await keysRun(local, 'w')).toHaveLength(1);
    await feed(local, 'a', ['2026-02-14']);
    expect([await stateOf(local, 'w', '2026-02-08'), (await local.lineage('w', '2026-02-08')).items.length]).toEqual([
      'built',
      7,
    ]);
  });

  test('is stale in another zone, built again after a rollback, and adopted by a mark of the range', async () => {
    const inZone = (timezone: string) => [producer('a', '@daily', { ...day, timezone }), consumer('b', 'a')];
    const march = { from: '2026-03-01', to: '2026-03-03' };
    const local = await localPipelines(inZone('UTC'), { now });
    await local.advanceTo('2026-03-04T12:00Z');
    await local.redeploy(inZone('America/Los_Angeles'));
    await local.settle();
    expect([await statesOf(local, 'a', march), (await local.health('a')).stale]).toEqual([
      ['stale', 'stale', 'stale'],
      3,
    ]);
    await local.redeploy(inZone('UTC'));
    expect([await statesOf(local, 'a', march), (await local.health('a')).stale]).toEqual([
      ['built', 'built', 'built'],
      0,
    ]);
    await local.redeploy(inZone('America/Los_Angeles'));

    for (const id of ['a', 'b'])
      expect(await local.mark(id, march, 'built')).toEqual({
        marked: 0,
        adopted: 3,
        unchanged: 0,
        active: 0,
        queued: 0,
      });
    await local.settle();
    expect([await statesOf(local, 'a', march), await statesOf(local, 'b', march)].flat()).toEqual(
      Array(6).fill('built'),
    );
    expect([(await keysRun(local, 'a')).length, (await keysRun(local, 'b')).length]).toEqual([3, 3]);
  });

  test('is stale where the time was built as other partitions, and a rebuild runs it', async () => {
    const local = await localPipelines([producer('a', '@hourly')], { now });
    await local.advanceTo('2026-03-02');
    await local.redeploy([producer('a', '@daily')]);
    expect(await local.explain('a', '2026-03-01')).toMatchObject({
      state: 'stale',
      reason: expect.stringContaining('as other partitions'),
    });
    await local.rebuildStale();
    await local.settle();
    expect(await statesOf(local, 'a')).toEqual(['built']);
  });

  test('is what a run in flight publishes, so an hour does not pass for the day that has its key now', async () => {
    const held = gate();
    const local = await localPipelines([producer('a', '@hourly', {}, {}, held.pass), consumer('b', 'a')], { now });
    await local.trigger('a', { partitionKey: '2026-02-01T00' });
    const settled = local.settle();
    await held.reached;
    await local.redeploy([producer('a', '@daily'), consumer('b', 'a')]);
    held.open();
    await settled;
    expect([await stateOf(local, 'b', '2026-02-01'), await keysRun(local, 'b')]).toEqual(['missing', []]);
  });
});

test('a mark of a range fills its gaps, and leaves what is built or at work', async () => {
  const local = await localPipelines([producer('a', '@daily', day), consumer('b', 'a')], { now });
  await local.trigger('a', { partitionKey: '2026-02-01' });
  await local.settle();
  await local.trigger('a', { partitionKey: '2026-02-02' });
  expect(await local.mark('a', { from: '2026-02-01', to: '2026-02-04' }, 'built')).toEqual({
    marked: 2,
    adopted: 0,
    unchanged: 1,
    active: 1,
    queued: 0,
  });
  await local.settle();
  expect((await keysRun(local, 'b')).sort()).toEqual(days('2026-02', 4));
  await expect(local.mark('a', { from: '1800', to: '2026' }, 'built')).rejects.toThrow('more than 50,000');
});

describe('a function mapper', () => {
  const joined = (map) =>
    consumer('c', [new Asset('x'), new Asset('y')], undefined, { partitionMapperConfig: { x: map } });
  const nth = (index: number) => (key: string) => key.split('-')[index];

  test('that is replaced, even by one with the same source, no longer counts its old inputs', async () => {
    const local = await localPipelines([joined(nth(0))], { now });
    await feed(local, 'x', ['p-q']);
    await local.redeploy([joined(nth(1))]);
    await feed(local, 'y', ['p']);
    expect(await local.explain('c', 'p')).toMatchObject({ state: 'waiting', inputs: [{ asset: 'y' }] });
  });

  test('that now leads a stored input to a built partition makes that stale, until it is rebuilt', async () => {
    const local = await localPipelines([consumer('c', 'x', nth(0))], { now });
    await feed(local, 'x', ['p-q', 'q-r']);
    await local.redeploy([consumer('c', 'x', (key) => key.split('-'))]);
    await local.settle();
    expect([await statesOf(local, 'c'), await keysRun(local, 'c')]).toEqual([
      ['built', 'stale'],
      ['p', 'q'],
    ]);
    await local.rebuildStale({ dagId: 'c' });
    await local.settle();
    expect((await local.lineage('c', 'q')).items.map(({ key }) => key)).toEqual(['p-q', 'q-r']);
  });

  test('of a new consumer finds all the inputs from before it, of each asset, when the next one comes', async () => {
    const outside = [new Asset('x'), new Asset('y')];
    const keys = Array.from({ length: 520 }, (_, index) => `p-${index}`);
    const local = await localPipelines([consumer('older', outside)], { now });
    for (const partitionKey of keys) await local.emit('x', { partitionKey });
    await feed(local, 'y', ['p-first']);
    await local.redeploy([consumer('older', outside), consumer('c', outside, nth(0))]);
    await local.settle();
    expect(await keysRun(local, 'c')).toEqual([]);
    await feed(local, 'y', ['p-second']);
    expect((await local.lineage('c', 'p', { limit: 1000 })).items).toHaveLength(522);
  });

  test('that throws on an input puts its partition in doubt, and is recorded', async () => {
    let isBroken = false;
    const local = await localPipelines([joined(nth(0))], { now });
    await feed(local, 'x', ['p-q']);
    await feed(local, 'y', ['p']);
    isBroken = true;
    await local.redeploy([joined((key) => (isBroken ? JSON.parse('{') : nth(0)(key)))]);
    await feed(local, 'y', ['p']);
    expect(await local.explain('c', 'p')).toMatchObject({
      state: 'stale',
      reason: expect.stringContaining('can no longer be mapped'),
    });
    const [rejection] = (await local.rejected()).items;
    expect([rejection, await keysRun(local, 'c')]).toMatchObject([
      { asset: 'x', partitionKey: 'p-q', dagId: 'c' },
      ['p'],
    ]);
    isBroken = false;
    await local.replay(rejection.id);
    await local.settle();
    expect((await local.lineage('c', 'p')).items).toMatchObject([{ version: 1 }, { version: 2 }]);
  });

  test('that threw once and works again leaves explain, partitions and health in agreement', async () => {
    let isBroken = false;
    const local = await localPipelines([joined((key) => (isBroken ? JSON.parse('{') : nth(0)(key)))], { now });
    const answers = async () => [await stateOf(local, 'c', 'p'), await statesOf(local, 'c'), await local.health('c')];
    await feed(local, 'x', ['p-q']);
    await feed(local, 'y', ['p']);
    expect(await answers()).toMatchObject(['built', ['built'], { stale: 0 }]);
    isBroken = true;
    await local.mark('c', 'p', 'built');
    isBroken = false;
    expect(await answers()).toMatchObject(['built', ['built'], { stale: 0 }]);
    isBroken = true;
    expect(await answers()).toMatchObject(['stale', ['stale'], { stale: 1 }]);
  });

  test.each(['of the consumer', 'of its producer'])(
    'that throws fails a backfill %s, until it is mended and resumed',
    async (which) => {
      let isBroken = true;
      const map = (key: string) => (isBroken && key.endsWith('02') ? JSON.parse('{') : key);
      const source = producer('a', '@daily', day);
      const range = { from: '2026-02-01', to: '2026-02-02' };
      const local = await localPipelines([source], { now });
      if (which === 'of the consumer') await local.backfill('a', range);
      await local.settle();
      await local.redeploy([source, consumer('c', 'a', map)]);
      const { id } = await (which === 'of the consumer' ? local.backfill('c') : local.backfill('a', range));
      await local.settle();
      expect(await local.getBackfill(id)).toMatchObject({
        state: 'failed',
        problems: [
          { dagId: 'c', key: '2026-02-02', state: 'failed', reason: expect.stringContaining('mapper function failed') },
        ],
      });
      expect((await local.rejected()).items).toHaveLength(1);
      isBroken = false;
      await local.resumeBackfill(id);
      await local.settle();
      expect([(await local.getBackfill(id)).state, await keysRun(local, 'c')]).toEqual(['success', days('2026-02', 2)]);
    },
  );

  test('that never returns has that key rejected, and the others go on', async () => {
    const map = (key: string) => {
      while (key === 'loop');
      return key;
    };
    const local = await localPipelines([consumer('c', 'x', map)], { now });
    await feed(local, 'x', ['loop', 'fine', 'loop']);
    expect(await keysRun(local, 'c')).toEqual(['fine']);
    expect((await local.rejected()).items).toMatchObject(
      Array(2).fill({ reason: expect.stringContaining('within 5 seconds') }),
    );
  });
});

test('a partial consumer that is redeployed as a cron DAG has a true reason, and a backfill runs it', async () => {
  const hours = external('a', '@hourly');
  const most = new api.RollupMapper({
    upstreamMapper: new api.StartOfDayMapper(),
    waitPolicy: new api.MinimumCount(1),
  });
  const local = await localPipelines([consumer('b', hours, most)], { now });
  await feed(local, 'a', ['2026-02-01T00']);
  await local.redeploy([producer('b', '@daily', day)]);
  expect(await local.explain('b', '2026-02-01')).toMatchObject({
    state: 'stale',
    reason: expect.stringContaining('would no longer read'),
  });
  await local.backfill('b', { from: '2026-02-01', to: '2026-02-01', reprocess: 'all' });
  await local.settle();
  expect([await stateOf(local, 'b', '2026-02-01'), (await local.lineage('b', '2026-02-01')).items]).toEqual([
    'built',
    [],
  ]);
});

test('an alert on a partition that a deploy made stale is gone after the rollback', async () => {
  const assets = external('sales', '@daily', day);
  const schedule = new api.PartitionedAssetTimetable({ assets, deadline: { after: { hours: 6 } } });
  const report = (codeVersion: string) => [single('report', { schedule, codeVersion })];
  const local = await localPipelines(report('1'), { now: '2026-03-01T23:00Z' });
  await feed(local, 'sales', ['2026-03-01']);
  await local.redeploy(report('2'));
  await local.advanceTo('2026-03-02T07:00Z');
  expect((await local.alerts()).items).toMatchObject([{ partitionKey: '2026-03-01' }]);

  await local.redeploy(report('1'));

  expect((await local.alerts()).items).toEqual([]);
});

test('a run that skipped is stale once its input has changed, so that a rebuild finds it', async () => {
  const dags = [producer('load', '@daily', day), consumer('report', 'load', undefined, {}, ({ skip }) => skip())];
  const local = await localPipelines(dags, { now });
  const range = { from: '2026-02-01', to: '2026-02-01' };
  await local.backfill('load', range).then(local.settle);

  await local.backfill('load', { ...range, reprocess: 'all', downstream: false }).then(local.settle);
  expect(await stateOf(local, 'report', range.from)).toBe('stale');
  await local.rebuildStale().then(local.settle);

  expect(await stateOf(local, 'report', range.from)).toBe('skipped');
});

test('a partial build is built once a deploy asks for no more than it read, and partial again after a rollback', async () => {
  const [day, hours] = ['2026-03-01', external('hours', '@hourly')];
  const upstreamMapper = new api.StartOfDayMapper();
  const most = consumer('daily', hours, new api.RollupMapper({ upstreamMapper, waitPolicy: new api.MinimumCount(1) }));
  const local = await localPipelines([most], { now: '2026-04-01T00:00Z' });
  await feed(local, 'hours', [`${day}T05:00:00`]);
  const states = [await stateOf(local, 'daily', day)];
  for (const next of [consumer('daily', hours, upstreamMapper), most]) {
    await local.redeploy([next]);
    states.push(await stateOf(local, 'daily', day));
  }
  expect(states).toEqual(['partial', 'built', 'partial']);
});
