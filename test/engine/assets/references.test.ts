import * as api from 'partiflow';
import { localPipelines } from 'partiflow/testing';
import { describe, expect, test } from 'vitest';
import { consumer, DAYS, days, external, feed, journal, producer, single, stateOf, statesOf } from '../pipelines.js';

const { Asset, asOf, latest } = api;
const now = '2026-04-01T00:00:00Z';
const sales = external('sales', '@daily', DAYS);
const prices = external('prices', '@daily', DAYS);
const customers = new Asset('customers');
const day = (number: number) => days('2026-03', 1, number)[0];

async function reading(reference: api.Reference, timetable = {}, more: api.Dag[] = []) {
  const seen: string[] = [];
  const work = async ({ partition, upstream }: api.TaskContext) => {
    const { partitions } = await upstream(reference.asset);
    const read = partitions.map((each) => `${'key' in { ...each } ? each.key.slice(-2) : ''}v${each.version}`);
    seen.push(`${partition.key.slice(-2)} read ${read}`);
  };
  const local = await localPipelines([...more, consumer('report', [sales, reference], undefined, timetable, work)], {
    now,
  });
  return { local, take: () => seen.splice(0) };
}

describe('latest', () => {
  test('waits for a first version, reads the newest, and is not rerun or made stale by another', async () => {
    const { local, take } = await reading(latest(customers));
    await feed(local, 'sales', [day(1)]);
    expect(await local.explain('report', day(1))).toMatchObject({
      state: 'waiting',
      reason: 'It waits for a first version of customers.',
    });
    for (let count = 0; count < 2; count++) await local.emit('customers').then(local.settle);
    await feed(local, 'sales', [day(2)]);
    expect([take(), await statesOf(local, 'report', { to: day(2) })]).toEqual([
      ['01 read v1', '02 read v2'],
      ['built', 'built'],
    ]);
    expect((await local.lineage('report', day(1))).items[0]).toMatchObject({ asset: 'customers', key: '', version: 1 });
    expect((await local.rejected()).items).toEqual([]);
  });

  test('takes the latest window of time keys, and the last published of other keys', async () => {
    const timed = await reading(latest(prices));
    await feed(timed.local, 'prices', [day(9), day(3)]);
    const named = await reading(latest(customers));
    await feed(named.local, 'customers', ['zz', 'aa']);
    for (const { local } of [timed, named]) await feed(local, 'sales', [day(1)]);
    expect([timed.take(), named.take()]).toEqual([['01 read 09v1'], ['01 read aav1']]);
  });

  test('is stale only if the version that it read is withdrawn, and is then repaired once', async () => {
    const { local, take } = await reading(latest(customers));
    for (const key of [day(1), day(2)]) {
      await local.emit('customers');
      await feed(local, 'sales', [key]);
    }
    await local.invalidate('customers', { reason: 'Empty export' });
    await feed(local, 'sales', [day(3)]);
    expect(await statesOf(local, 'report', { to: day(3) })).toEqual(['built', 'stale', 'waiting']);
    expect((await local.explain('report', day(3))).reason).toContain('customers was withdrawn: Empty export.');
    take();
    await local.emit('customers').then(local.settle);
    expect(take().sort()).toEqual(['02 read v3', '03 read v3']);
  });

  test('is what a join with an asset without keys is pointed to', async () => {
    const local = await localPipelines([consumer('report', [sales, customers])], { now });
    await local.emit('customers');
    await feed(local, 'sales', [day(1)]);
    expect((await local.rejected()).items[0].reason).toContain('latest(customers)');
    expect((await local.explain('report', day(1))).reason).toContain('latest(customers)');
  });
});

describe('asOf', () => {
  test('reads the snapshot of its time, and reruns exactly the partitions whose choice changes', async () => {
    const { local, take } = await reading(asOf(prices));
    await feed(local, 'prices', [day(2), day(5)]);
    await feed(local, 'sales', days('2026-03', 5));
    expect(take()).toEqual(['02 read 02v1', '03 read 02v1', '04 read 02v1', '05 read 05v1']);
    await feed(local, 'prices', [day(4)]);
    expect(take()).toEqual(['04 read 04v1']);
    await feed(local, 'prices', [day(2), day(9), '2026-02-20']);
    expect(take()).toEqual(['02 read 02v2', '03 read 02v2', '01 read 20v1']);
    expect((await local.lineage('report', day(4))).items.map(({ key }) => key)).toEqual([day(4), day(4)]);
  });

  test('follows onLateData, and a rebuild reads the closer snapshot', async () => {
    const { local, take } = await reading(asOf(prices), { onLateData: 'mark-stale' });
    await feed(local, 'prices', [day(1)]);
    await feed(local, 'sales', [day(2)]);
    await feed(local, 'prices', [day(2)]);
    expect(await local.explain('report', day(2))).toMatchObject({
      state: 'stale',
      changed: [{ asset: 'prices', key: day(2) }],
    });
    await local.rebuildStale().then(local.settle);
    expect(take()).toEqual(['02 read 01v1', '02 read 02v1']);
  });

  test('has a backfill of the snapshots take each reader once, as its dry run says', async () => {
    const load = producer('prices', '@daily', DAYS, { startDate: day(1), endDate: day(3) });
    const { local, take } = await reading(asOf(new Asset('prices')), {}, [load]);
    await feed(local, 'sales', days('2026-03', 4));
    const range = { from: day(1), to: day(3) };
    expect((await local.backfill('report', { ...range, dryRun: true })).counts).toMatchObject({ total: 0, waiting: 3 });
    expect((await local.backfill('prices', { ...range, dryRun: true })).counts.total).toBe(7);
    await local.backfill('prices', range).then(local.settle);
    expect(take()).toEqual(['01 read 01v1', '02 read 02v1', '03 read 03v1', '04 read 03v1']);
  });

  test('is not stale once the closer snapshot that made it so is marked skipped', async () => {
    const load = producer('prices', '@daily', DAYS, { startDate: day(1), endDate: day(2) });
    const { local } = await reading(asOf(new Asset('prices')), { onLateData: 'mark-stale' }, [load]);
    const states = async () => [await stateOf(local, 'report', day(2)), (await local.health('report')).stale];
    await local.mark('prices', day(1), 'built').then(local.settle);
    await feed(local, 'sales', [day(2)]);
    await local.mark('prices', day(2), 'built').then(local.settle);
    expect(await states()).toEqual(['stale', 1]);
    await local.mark('prices', day(2), 'skipped').then(local.settle);
    expect(await states()).toEqual(['built', 0]);
  });

  test('hears of a snapshot that is built over the time of finer ones from before a deploy', async () => {
    const seen: string[] = [];
    const under = (cron: string) => [
      consumer('report', [sales, asOf(external('prices', cron))], undefined, {}, async ({ upstream }) => {
        seen.push((await upstream(new Asset('prices'))).partitions[0].key);
      }),
    ];
    const local = await localPipelines(under('0 * * * *'), { now });
    await feed(local, 'prices', [`${day(1)}T00`, `${day(2)}T00`]);
    await feed(local, 'sales', [day(2)]);
    await local.redeploy(under('@daily'));
    await feed(local, 'prices', [day(2)]);
    expect([seen.length, await stateOf(local, 'report', day(2))]).toEqual([2, 'built']);
  });

  test('reads its own segment', async () => {
    const segmented = (id: string) => external(id, '@daily', { ...DAYS, segments: ['eu', 'us'] });
    const local = await localPipelines([consumer('report', [segmented('sales'), asOf(segmented('prices'))])], { now });
    await feed(local, 'prices', [`eu|${day(1)}`, `us|${day(3)}`]);
    await feed(local, 'sales', [`eu|${day(4)}`, `us|${day(2)}`]);
    expect((await local.lineage('report', `eu|${day(4)}`)).items[0].key).toBe(`eu|${day(1)}`);
    expect(await stateOf(local, 'report', `us|${day(2)}`)).toBe('waiting');
  });
});

describe('past a deadline that runs', () => {
  const deadline = { after: { hours: 1 }, action: 'run' } as const;
  const late = '2026-04-01';

  async function overdue(references: api.Reference[]) {
    const load = producer('sales', '@daily', DAYS, { startDate: late, endDate: late });
    const report = consumer('report', [new Asset('sales'), ...references], undefined, { deadline });
    const local = await localPipelines([load, report], { now });
    await local.advanceTo('2026-04-02T02:00:00Z');
    expect(await stateOf(local, 'report', late)).toBe('partial');
    return local;
  }

  test.each([
    ['sales', 2],
    ['report', 1],
  ])('a dry run from %s counts the partition that goes without its reference', async (dagId, total) => {
    const local = await overdue([asOf(prices)]);
    const range = { from: late, to: late, reprocess: 'all' } as const;
    expect((await local.backfill(dagId, { ...range, dryRun: true })).counts).toMatchObject({ total, waiting: 0 });
    await local.backfill(dagId, range).then(local.settle);
    expect((await local.backfills()).items[0].counts).toMatchObject({ total, success: total, waiting: 0 });
  });

  test('explain names the withdrawn reference that it waits for, and not the one that it can go without', async () => {
    const local = await overdue([asOf(prices), latest(customers)]);
    await local.emit('customers').then(local.settle);
    await local.invalidate('customers', { reason: 'Empty export' });
    await local.trigger('sales', { partitionKey: late }).then(local.settle);
    const { reason } = await local.explain('report', late);
    expect(reason).toContain('Empty export');
    expect(reason).not.toContain('prices');
  });
});

describe('a plain DAG on latest(asset)', () => {
  async function dashboard() {
    const { work, take } = journal();
    const load = producer('sales', '@daily', DAYS, { startDate: day(1), endDate: day(9) });
    const local = await localPipelines([load, single('refresh', { schedule: latest(new Asset('sales')) }, work)], {
      now,
    });
    return { local, take };
  }

  test('runs after any event, and once for all that come while its run is queued', async () => {
    const { local, take } = await dashboard();
    await feed(local, 'sales', [day(1), undefined]);
    expect(take()).toHaveLength(2);
    await local.pause('refresh');
    await feed(local, 'sales', days('2026-03', 5));
    await local.resume('refresh').then(local.settle);
    expect(take()).toHaveLength(1);
  });

  test('runs once for a backfill, at its end', async () => {
    const { local, take } = await dashboard();
    await local.backfill('sales', { from: day(1), to: day(9), maxActiveRuns: 2 }).then(local.settle);
    expect([take(), (await local.rejected()).items]).toEqual([['refresh'], []]);
  });

  test('does not run while the newest partition is withdrawn', async () => {
    const { local, take } = await dashboard();
    await feed(local, 'sales', [day(5)]);
    await local.invalidate('sales', { partitionKey: day(5) });
    await feed(local, 'sales', [day(2)]);
    expect([take(), (await local.events('refresh')).items.at(-1).withdrawn?.key]).toEqual([['refresh'], day(5)]);
    await feed(local, 'sales', [day(5)]);
    expect(take()).toEqual(['refresh']);
  });
});

test.each<[string, api.Dag]>([
  ['create no partition', consumer('d', [latest(customers), asOf(prices)])],
  ['cannot be one of anyOf', consumer('d', api.anyOf(sales, latest(customers)))],
  ['in two ways', consumer('d', [sales, latest(sales)])],
  ['needs keys that are times', consumer('d', [sales, asOf(customers)])],
  ["this DAG's keys are not times", consumer('d', [customers, asOf(prices)])],
  ['segments that this DAG lacks', consumer('d', [sales, latest(external('p', '@daily', { segments: ['eu'] }))])],
  ['Give it a PartitionedAssetTimetable', single('d', { schedule: asOf(prices) })],
  ['Use one or the other', single('d', { schedule: [sales, latest(customers)] })],
])('a load says: %s', async (message, dag) => {
  await expect(localPipelines([dag])).rejects.toThrow(message);
});

test.each(Object.entries({ asOf, latest }))(
  '%s passes over the segments that an asset had before a deploy',
  async (_, refer) => {
    const key = '2026-03-01';
    const read = [];
    const rates = new Asset('rates');
    const work = async ({ upstream }) => void read.push((await upstream(rates)).partitions[0].key);
    const local = await localPipelines([producer('rates', '@daily', { ...DAYS, segments: ['eu'] })], {
      now: '2026-04-01',
    });
    await local.trigger('rates', { partitionKey: `eu|${key}` }).then(local.settle);
    await local.redeploy([
      producer('rates', '@daily', DAYS),
      consumer('report', [external('sales', '@daily', DAYS), refer(rates)], undefined, {}, work),
    ]);
    await local.trigger('rates', { partitionKey: key }).then(local.settle);
    await feed(local, 'sales', [key]);
    expect(read).toEqual([key]);
  },
);
