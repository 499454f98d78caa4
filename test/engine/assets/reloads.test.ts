// A reload may have deleted its rows and not yet written them again, so no run starts on that partition.
import * as api from 'partiflow';
import { localPipelines } from 'partiflow/testing';
import { describe, expect, test } from 'vitest';
import {
  consumer,
  DAYS,
  external,
  failingOn,
  feed,
  journal,
  keysRun,
  producer,
  single,
  stateOf,
} from '../pipelines.js';
import { lasting, passMinutes } from '../slow-work.js';

const now = '2026-04-01T00:00:00Z';
const [DAY, LAST_DAY, MONTH] = ['2026-03-10', '2026-03-11', '2026-03'];
const orders = new api.Asset('orders');
const byMonth = () => new api.RollupMapper({ upstreamMapper: new api.StartOfMonthMapper() });

/** A month of two days, of which the first is loaded. A load takes ten minutes. */
async function march({ taskOptions = {}, others = [], from = now } = {}) {
  const faults = { fails: false };
  const finish = () => {
    if (faults.fails) throw new Error('The connection was lost');
  };
  const schedule = new api.CronPartitionTimetable('@daily', DAYS);
  const dags = [
    api.dag('load', { schedule, startDate: DAY, endDate: LAST_DAY }, ({ task }) => {
      task('copy', { outlets: [orders], ...taskOptions }, lasting(10, { finish }));
    }),
    consumer('month', orders, byMonth()),
    ...others,
  ];
  const local = await localPipelines(dags, { now: from });
  const begin = (partitionKey: string) => local.trigger('load', { partitionKey }).then(local.settle);
  const load = (partitionKey: string) => begin(partitionKey).then(() => passMinutes(local, 15));
  async function breakOffReload(how: string) {
    faults.fails = how === 'fails';
    await begin(DAY);
    if (how === 'is cancelled') await local.cancel('load', DAY);
    await passMinutes(local, 15);
    faults.fails = false;
    expect(await stateOf(local, 'load', DAY)).toBe('failed');
  }
  await load(DAY);
  return { local, begin, load, breakOffReload, monthRuns: async () => (await keysRun(local, 'month')).length };
}

const waitsForTheDay = { state: 'waiting', reason: expect.stringContaining(DAY) };

describe.each(['fails', 'is cancelled'])("after a day's reload %s", (how) => {
  test('the month does not run on the hole, names the day, and runs once when the day is mended', async () => {
    const { local, load, breakOffReload, monthRuns } = await march();
    await breakOffReload(how);
    await load(LAST_DAY);
    expect(await monthRuns()).toBe(0);
    expect(await local.explain('month', MONTH)).toMatchObject(waitsForTheDay);

    await local.rerun('load', DAY);
    await passMinutes(local, 15);
    expect([await monthRuns(), await stateOf(local, 'month', MONTH)]).toEqual([1, 'built']);
  });

  test('a month that was built stays built, and a correction of another day waits for the repair', async () => {
    const { local, load, breakOffReload, monthRuns } = await march();
    await load(LAST_DAY);
    await breakOffReload(how);
    expect([await monthRuns(), await stateOf(local, 'month', MONTH)]).toEqual([1, 'built']);

    await load(LAST_DAY);
    expect(await monthRuns()).toBe(1);
    expect(await local.explain('month', MONTH)).toMatchObject({ ...waitsForTheDay, state: 'stale' });
    await load(DAY);
    expect([await monthRuns(), await stateOf(local, 'month', MONTH)]).toEqual([2, 'built']);
  });

  test("the month runs if the task is atomic, which onFailure: 'keep' declares", async () => {
    const { local, load, breakOffReload, monthRuns } = await march({ taskOptions: { onFailure: 'keep' } });
    await breakOffReload(how);
    await load(LAST_DAY);
    expect([await monthRuns(), await stateOf(local, 'month', MONTH)]).toEqual([1, 'built']);
  });
});

test('marking the day whose reload failed as built lets the month run', async () => {
  const { local, load, breakOffReload, monthRuns } = await march();
  await breakOffReload('fails');
  await load(LAST_DAY);
  expect(await monthRuns()).toBe(0);
  await local.mark('load', DAY, 'built').then(local.settle);
  expect([await monthRuns(), await stateOf(local, 'month', MONTH)]).toEqual([1, 'built']);
});

test.each([
  ['a join', orders],
  ['a reader through latest', api.latest(orders)],
  ['a reader through asOf', api.asOf(orders)],
])('%s does not start on a partition whose reload failed', async (_, input) => {
  const report = consumer('report', [external('rates', '@daily', DAYS), input]);
  const { local, load, breakOffReload } = await march({ others: [report] });
  await breakOffReload('fails');
  await feed(local, 'rates', [DAY]);
  expect(await keysRun(local, 'report')).toEqual([]);
  expect(await local.explain('report', DAY)).toMatchObject(waitsForTheDay);
  await load(DAY);
  expect([await keysRun(local, 'report'), await stateOf(local, 'report', DAY)]).toEqual([[DAY], 'built']);
});

describe('while a reload is under way', () => {
  async function completedDuringReload(taskOptions = {}) {
    const month = await march({ taskOptions });
    await month.begin(LAST_DAY);
    await passMinutes(month.local, 5);
    await month.begin(DAY);
    await passMinutes(month.local, 7);
    expect(await stateOf(month.local, 'load', LAST_DAY)).toBe('built');
    expect(await stateOf(month.local, 'load', DAY)).toBe('running');
    return month;
  }

  test('the month waits, names the day, and then runs once on the new version', async () => {
    const { local, monthRuns } = await completedDuringReload();
    expect(await monthRuns()).toBe(0);
    expect(await local.explain('month', MONTH)).toMatchObject(waitsForTheDay);
    await passMinutes(local, 15);
    expect(await monthRuns()).toBe(1);
    expect((await local.lineage('month', MONTH)).items.map(({ version }) => version)).toEqual([2, 1]);
  });

  test('the month does not wait for an atomic task', async () => {
    const { monthRuns } = await completedDuringReload({ onFailure: 'keep' });
    expect(await monthRuns()).toBe(1);
  });

  test('a run that was queued before the reload began does not start', async () => {
    const { local, begin, load } = await march();
    await local.pause('month');
    await load(LAST_DAY);
    await begin(DAY);
    await local.resume('month').then(local.settle);
    expect((await local.runs('month', { state: 'success' })).items).toEqual([]);
    await passMinutes(local, 15);
    expect((await local.runs('month', { state: 'success' })).items).toHaveLength(1);
    expect(await stateOf(local, 'month', MONTH)).toBe('built');
  });
});

test('a reload that is cancelled before it starts has touched nothing, and holds nothing', async () => {
  const { local, begin, load, monthRuns } = await march();
  await local.pause('load');
  await begin(DAY);
  await local.cancel('load', DAY);
  await local.resume('load');
  await load(LAST_DAY);
  expect(await monthRuns()).toBe(1);
});

test('steady reloads starve nobody, even when they overlap so that one is always under way', async () => {
  const { work, take } = journal();
  const { local, begin, load } = await march({ others: [consumer('totals', orders, byMonth(), {}, work)] });
  await load(LAST_DAY);
  take();
  for (let round = 0; round < 48; round++) {
    await begin(round % 2 === 0 ? DAY : LAST_DAY);
    await passMinutes(local, 5);
  }
  expect(take().length).toBeGreaterThanOrEqual(2);
  await passMinutes(local, 8 * 60);
  expect(await stateOf(local, 'totals', MONTH)).toBe('built');
});

describe('beside a reload that broke off', () => {
  async function brokenPrices(others: api.Dag[]) {
    const { work, broken } = failingOn();
    const prices = producer('prices', '@daily', DAYS, { startDate: DAY, endDate: LAST_DAY }, work);
    const local = await localPipelines([prices, ...others], { now });
    const load = (partitionKey: string) => local.trigger('prices', { partitionKey }).then(local.settle);
    await load(DAY);
    return { local, load, breakOff: () => load(broken.add(DAY) && DAY) };
  }

  test('a rerun that keeps a finished task ends stale, since its other tasks read the hole', async () => {
    const { work, broken } = failingOn(DAY);
    const schedule = new api.PartitionedAssetTimetable({ assets: new api.Asset('prices') });
    const report = api.dag('report', { schedule }, ({ task }) => {
      task('second', { after: [task('first', () => {})] }, work);
    });
    const { local, breakOff } = await brokenPrices([report]);
    await breakOff();
    broken.clear();

    await local.rerun('report', DAY).then(local.settle);

    expect(await local.explain('report', DAY)).toMatchObject({
      state: 'stale',
      reason: expect.stringContaining('mixed'),
    });
  });

  test('a reader of latest goes on once a newer key is built', async () => {
    const inputs = [external('sales', '@daily', DAYS), api.latest(new api.Asset('prices'))];
    const { local, load, breakOff } = await brokenPrices([consumer('report', inputs)]);
    await breakOff();
    await feed(local, 'sales', [DAY]);
    expect(await stateOf(local, 'report', DAY)).toBe('waiting');

    await load(LAST_DAY);

    expect(await stateOf(local, 'report', DAY)).toBe('built');
  });

  test('a backfill of its consumer names the partition that it could not run', async () => {
    const { local, breakOff } = await brokenPrices([consumer('report', 'prices')]);
    await breakOff();

    const range = { from: DAY, to: DAY, reprocess: 'all' } as const;
    expect((await local.backfill('report', { ...range, dryRun: true })).counts).toMatchObject({ blocked: 1, runs: 0 });
    const { id } = await local.backfill('report', range);
    await local.settle();

    expect(await local.getBackfill(id)).toMatchObject({
      state: 'failed',
      problems: [{ key: DAY, state: 'blocked', reason: expect.stringContaining('broke off') }],
    });
  });
});

test("a deadline's run waits for the reload that is mending a hole", async () => {
  const deadline = { after: { hours: 1 }, action: 'run' } as const;
  const schedule = new api.PartitionedAssetTimetable({ assets: [orders, external('fx', '@daily', DAYS)], deadline });
  const daily = single('daily', { schedule, startDate: DAY, endDate: DAY });
  const { local, begin, breakOffReload } = await march({ others: [daily], from: `${DAY}T12:00Z` });
  await breakOffReload('fails');
  await local.advanceTo(`${LAST_DAY}T01:30Z`);

  await begin(DAY);
  expect(await keysRun(local, 'daily')).toEqual([]);
  await passMinutes(local, 15);

  expect(await keysRun(local, 'daily')).toEqual([DAY]);
});

test.each([
  ['copy', 0],
  ['tell', 1],
])('a rerun from the task %s holds the month only if it writes the day again', async (from, runsMeanwhile) => {
  const schedule = new api.CronPartitionTimetable('@daily', DAYS);
  const load = api.dag('load', { schedule, startDate: DAY, endDate: LAST_DAY }, ({ task }) => {
    const copy = task('copy', { after: [task('fetch', () => {})], outlets: [orders] }, lasting(10));
    task('tell', { after: [copy] }, lasting(10));
  });
  const local = await localPipelines([load, consumer('month', orders, byMonth())], { now });
  await local.trigger('load', { partitionKey: DAY });
  await passMinutes(local, 25);
  await local.rerun('load', DAY, { from });
  await local.emit('orders', { partitionKey: LAST_DAY }).then(local.settle);
  expect(await keysRun(local, 'month')).toHaveLength(runsMeanwhile);
  await passMinutes(local, 25);
  expect([await keysRun(local, 'month'), await stateOf(local, 'month', MONTH)]).toEqual([[MONTH], 'built']);
});

test('a run that a deploy makes write the day again holds the month meanwhile', async () => {
  const schedule = new api.CronPartitionTimetable('@daily', DAYS);
  const dags = (isFetched) => [
    api.dag('load', { schedule, startDate: DAY, endDate: LAST_DAY }, ({ task }) => {
      const copy = task('copy', { after: isFetched ? [task('fetch', () => {})] : [], outlets: [orders] }, lasting(10));
      task('tell', { after: [task('count', { after: [copy] }, lasting(10))] }, () => {});
    }),
    consumer('month', orders, byMonth()),
  ];
  const local = await localPipelines(dags(false), { now });
  await local.trigger('load', { partitionKey: DAY });
  await passMinutes(local, 15);
  await local.redeploy(dags(true));
  await passMinutes(local, 8);
  await local.emit('orders', { partitionKey: LAST_DAY }).then(local.settle);
  expect(await keysRun(local, 'month')).toEqual([]);
  await passMinutes(local, 30);
  expect([await keysRun(local, 'month'), await stateOf(local, 'month', MONTH)]).toEqual([[MONTH], 'built']);
});

test('a check that fails does not end the wait for the reload of a day that was skipped', async () => {
  const schedule = new api.CronPartitionTimetable('@daily', DAYS);
  const load = api.dag('load', { schedule, startDate: DAY, endDate: DAY }, ({ task }) => {
    task('copy', { outlets: [orders], retries: 1, retryDelay: { minutes: 10 } }, ({ outlet, attempt }) => {
      outlet(orders).check('rows', { passed: attempt > 1 });
    });
  });
  const local = await localPipelines([load, consumer('report', [external('rates', '@daily', DAYS), orders])], { now });
  await local.mark('load', DAY, 'skipped').then(local.settle);
  await local.trigger('load', { partitionKey: DAY }).then(local.settle);
  await feed(local, 'rates', [DAY]);
  expect(await local.explain('report', DAY)).toMatchObject(waitsForTheDay);
  await passMinutes(local, 15);
  expect(await keysRun(local, 'report')).toEqual([DAY]);
});

test.each([
  ['a mapped input', (load) => [load]],
  ['an asOf input', (load) => [external('x', '@daily', DAYS), api.asOf(load)]],
  ['a latest input', (load) => [external('x', '@daily', DAYS), api.latest(load)]],
])('a run that went ahead on the reload of %s runs again, although that gives the same data', async (_, inputsWith) => {
  const key = '2026-03-01';
  const load = new api.Asset('load');
  const finish = ({ outlet }) => {
    outlet(load).dataVersion = 'same';
  };
  const assets = inputsWith(load);
  const dags = [producer('load', '@daily', DAYS, {}, lasting(10, { finish })), consumer('report', assets)];
  const local = await localPipelines(dags, { now: '2026-03-02T12:00Z' });
  if (assets.length > 1) await feed(local, 'x', [key]);
  const reload = () => local.trigger('load', { partitionKey: key }).then(local.settle);
  await reload();
  await passMinutes(local, 20);
  await reload();
  await local.trigger('report', { partitionKey: key }).then(local.settle);
  await passMinutes(local, 20);
  expect([await keysRun(local, 'report'), await stateOf(local, 'report', key)]).toEqual([[key, key, key], 'built']);
  await reload();
  await passMinutes(local, 20);
  expect(await keysRun(local, 'report')).toHaveLength(3);
});

test('a reader of latest that met a broken reload stays built through later loads, once a person has adopted that data', async () => {
  const key = '2026-03-01';
  const { work, broken } = journal();
  const dags = [
    producer('load', '@daily', DAYS, { startDate: key, endDate: key }, work),
    consumer('report', [external('x', '@daily', DAYS), api.latest(new api.Asset('load'))]),
  ];
  const local = await localPipelines(dags, { now: '2026-04-01T00:00Z' });
  const run = (dagId: string) => local.trigger(dagId, { partitionKey: key }).then(local.settle);
  await run('load');
  await feed(local, 'x', [key]);
  broken.add('load 03-01');
  await run('load');
  await run('report');
  expect(await stateOf(local, 'report', key)).toBe('stale');
  await local.adopt({ dagId: 'load', from: key, to: key }).then(local.settle);
  expect(await stateOf(local, 'report', key)).toBe('built');
  broken.clear();
  await run('load');
  expect(await stateOf(local, 'report', key)).toBe('built');
});
