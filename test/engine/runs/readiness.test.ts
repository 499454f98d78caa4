import fc from 'fast-check';
import * as api from 'partiflow';
import { Asset, allOf, anyOf } from 'partiflow';
import { localPipelines } from 'partiflow/testing';
import { expect, test } from 'vitest';
import { byDay, consumer, external, feed, hoursOf, keysRun, producer, stateOf } from '../pipelines.js';
import { lasting, passMinutes } from '../slow-work.js';

const now = '2026-03-01T00:00:00Z';
const [a, b, c] = ['a', 'b', 'c'].map((id) => new Asset(id));
const rollup = (upstreamMapper, options = {}) => new api.RollupMapper({ upstreamMapper, ...options });

test('a join waits for its condition, and its inputs are not used up', async () => {
  const local = await localPipelines([consumer('j', allOf(a, anyOf(b, c)))], { now });
  await feed(local, 'a', ['k']);
  expect(await local.explain('j', 'k')).toMatchObject({
    state: 'waiting',
    missing: [
      { asset: 'b', key: 'k' },
      { asset: 'c', key: 'k' },
    ],
  });
  await feed(local, 'c', ['k']);
  expect(await local.explain('j', 'k')).toMatchObject({ state: 'built', missing: [] });
  await feed(local, 'a', ['k']);
  expect(await keysRun(local, 'j')).toEqual(['k', 'k']);
});

test.each([
  ['fails', 3, 'built'],
  ['succeeds', 2, 'stale'],
])('under mark-stale, an input that comes during a run which %s makes %i runs', async (ending, count, state) => {
  const key = '2026-03-01';
  let runs = 0;
  const finish = () => {
    if (++runs === 2 && ending === 'fails') throw new Error('boom');
  };
  const dags = [
    consumer('b', external('a', '@daily'), undefined, { onLateData: 'mark-stale' }, lasting(10, { finish })),
  ];
  const local = await localPipelines(dags, { now: '2026-04-01T00:00Z' });
  await feed(local, 'a', [key]).then(() => passMinutes(local, 15));
  await local.trigger('b', { partitionKey: key }).then(local.settle);
  await feed(local, 'a', [key]).then(() => passMinutes(local, 30));
  expect([runs, await stateOf(local, 'b', key)]).toEqual([count, state]);
});

test('mark-stale only marks, and a rebuild runs what is stale and then its dependents', async () => {
  const dags = [consumer('b', external('a', '@daily'), undefined, { onLateData: 'mark-stale' }), consumer('c', b)];
  const local = await localPipelines(dags, { now });
  await feed(local, 'a', ['2026-02-01', '2026-02-02', '2026-02-01']);
  expect((await local.partitions('b', { state: 'stale' })).items).toMatchObject([{ key: '2026-02-01T00:00:00' }]);
  expect((await local.rebuildStale()).counts.total).toBe(2);
  await local.settle();
  expect([(await keysRun(local, 'c')).length, (await local.health('b')).stale]).toEqual([3, 0]);
});

test('a failed partition reruns on new input, never by itself, and blocks what is downstream', async () => {
  let failures = 1;
  const flaky = consumer('b', external('a', '@daily'), undefined, {}, () => {
    if (failures-- > 0) throw new Error('boom');
  });
  const local = await localPipelines(
    [flaky, consumer('c', b), consumer('d', c, rollup(new api.StartOfMonthMapper()))],
    { now },
  );
  await feed(local, 'a', ['2026-02-01']);
  await local.advanceTo('2026-03-03');
  expect((await local.explain('d', '2026-02')).blockedBy).toEqual([{ dagId: 'b', key: '2026-02-01T00:00:00' }]);
  await feed(local, 'a', ['2026-02-01']);
  expect((await local.runs('b')).items.map(({ state }) => state)).toEqual(['failed', 'success']);
});

test('a rollup waits for the real partitions, through a chain: weekdays at minute 15, within the dates', async () => {
  const dags = [
    producer('a', '15 * * * 1-5', { runOffset: 0 }, { startDate: '2026-03-03T12:00' }),
    consumer('b', a, byDay()),
    consumer('c', b, rollup(new api.StartOfWeekMapper())),
  ];
  const local = await localPipelines(dags, { now });
  await local.advanceTo('2026-03-13T23:15:00Z');
  const inputCounts = (dagId: string, keys: string[]) =>
    Promise.all(keys.map(async (key) => (await local.lineage(dagId, key)).items.length));
  expect(await inputCounts('b', ['2026-03-03', '2026-03-04'])).toEqual([12, 24]);
  expect(await inputCounts('c', ['2026-03-02', '2026-03-09'])).toEqual([4, 5]);
  expect((await local.health('b')).missing).toBe(0);
  await expect(local.explain('b', '2026-03-07')).rejects.toThrow('nearest are "2026-03-06" and "2026-03-09"');
});

test('a rollup works per segment and across segments, with any number of key parts', async () => {
  const regions = rollup(new api.FixedKeyMapper('all'), { window: new api.SegmentWindow(['us', 'eu']) });
  const dags = [
    consumer('each', a, new api.ProductMapper([new api.IdentityMapper(), new api.IdentityMapper(), byDay()])),
    consumer('all', 'each', new api.ProductMapper([regions, new api.IdentityMapper(), new api.IdentityMapper()])),
  ];
  const local = await localPipelines(dags, { now });
  await feed(
    local,
    'a',
    hoursOf('2026-02-01').map((hour) => `us|web|${hour}`),
  );
  expect((await local.explain('all', 'all|web|2026-02-01')).missing).toEqual([
    { asset: 'each', key: 'eu|web|2026-02-01' },
  ]);
  await feed(
    local,
    'a',
    hoursOf('2026-02-01').map((hour) => `eu|web|${hour}`),
  );
  expect(await keysRun(local, 'each')).toEqual(['us|web|2026-02-01', 'eu|web|2026-02-01']);
  expect(await keysRun(local, 'all')).toEqual(['all|web|2026-02-01']);
});

test("two spellings of an unknown producer's hour are one input", async () => {
  let inputs = 0;
  const daily = consumer('b', a, byDay(), {}, async ({ upstream }) => {
    inputs = (await upstream(a)).partitions.length;
  });
  const local = await localPipelines([daily], { now });
  await feed(local, 'a', [...hoursOf('2026-02-01').slice(1), '2026-02-01 05:00', '2026-02-01T07:30:00']);
  expect((await local.explain('b', '2026-02-01')).missing).toEqual([{ asset: 'a', key: '2026-02-01T00:00:00' }]);
  await feed(local, 'a', ['2026-02-01T01:00:00+01:00']);
  expect([await keysRun(local, 'b'), inputs]).toEqual([['2026-02-01'], 25]);
});

test('a deadline fires with no input at all, and partial spreads downstream until it is repaired', async () => {
  const missing: number[] = [];
  const hours = external('a', '@hourly');
  const daily = consumer(
    'b',
    hours,
    byDay(),
    { deadline: { after: { hours: 2 }, action: 'run' } },
    async ({ upstream }) => missing.push((await upstream(hours)).missing.length),
  );
  const local = await localPipelines([daily, consumer('c', b)], { now: '2026-03-01T12:00:00Z' });
  await local.advanceTo('2026-03-02T01:59:00Z');
  expect((await local.alerts()).items).toEqual([]);
  await local.advanceTo('2026-03-02T02:00:00Z');
  expect((await local.alerts()).items).toMatchObject([{ dagId: 'b', partitionKey: '2026-03-01' }]);
  expect(local.notices()).toMatchObject([{ type: 'Deadline Missed' }]);
  expect(await stateOf(local, 'c', '2026-03-01')).toBe('partial');
  await feed(local, 'a', hoursOf('2026-03-01'));
  expect([missing[0], missing.at(-1), await stateOf(local, 'c', '2026-03-01')]).toEqual([24, 0, 'built']);
  expect((await local.alerts()).items).toEqual([]);
});

test('any order or repetition of the same events ends in the same state', async () => {
  const hours = external('a', '0 */8 * * *');
  const rates = external('fx', '@daily');
  const dags = [
    consumer('b', [hours, rates], byDay()),
    consumer('c', b, new api.RollingMapper({ upstreamMapper: new api.StartOfDayMapper(), size: 2 })),
  ];
  const events = ['01', '02', '03'].flatMap((day) => [
    ...['00', '08', '16', '08'].map((hour, index) => ({
      asset: 'a',
      partitionKey: `2026-02-${day}T${hour}`,
      id: `${day}-${index}`,
    })),
    { asset: 'fx', partitionKey: `2026-02-${day}`, id: day },
  ]);
  async function outcome(order: typeof events, settles: boolean[]) {
    const local = await localPipelines(dags, { now });
    for (const [index, { asset, ...event }] of order.entries()) {
      await local.emit(asset, event);
      if (settles[index]) await local.settle();
    }
    await local.settle();
    const days = ['2026-02-01', '2026-02-02', '2026-02-03'];
    const lineages = await Promise.all(days.map(async (day) => (await local.lineage('b', day)).items));
    return {
      lineages,
      states: await Promise.all(['b', 'c'].flatMap((id) => days.map((day) => stateOf(local, id, day)))),
    };
  }
  expect((await outcome(events, [])).states).toEqual(['built', 'built', 'built', 'waiting', 'built', 'built']);
  const shuffles = fc.subarray(events, { minLength: 10 }).chain((some) => {
    const twice = [...some, ...some];
    return fc.tuple(
      fc.constant(some),
      fc.shuffledSubarray(twice, { minLength: twice.length }),
      fc.array(fc.boolean(), { minLength: 30 }),
    );
  });
  await fc.assert(
    fc.asyncProperty(shuffles, async ([some, shuffled, settles]) => {
      expect(await outcome(shuffled, settles)).toEqual(await outcome(some, []));
    }),
    { seed: 3, numRuns: 40 },
  );
});
