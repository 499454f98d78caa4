import {
  Asset,
  asOf,
  CronPartitionTimetable,
  dag,
  OffsetMapper,
  PartitionedAssetTimetable,
  StartOfDayMapper,
  sql,
} from 'partiflow';
import { localPipelines } from 'partiflow/testing';
import { describe, expect, it, vi } from 'vitest';
import { loadVisits } from '../../../docs/snippets/changes/spans.js';
import { MemoryStore } from '../../../lib/local/memory/memory-store.js';
import { consumer, DAYS, days, external, feed, gate, producer, single, stateOf, statesOf } from '../pipelines.js';

const NOW = { now: '2026-04-01T12:00' };
const MARCH = { from: '2026-03-01', to: '2026-03-31' };
const daily = (options, work?, timetable = {}) => producer('p', '@daily', { ...DAYS, ...timetable }, options, work);
const reader = (assets, options, work?, defaultPartitionMapper?) =>
  single('c', { schedule: new PartitionedAssetTimetable({ assets, defaultPartitionMapper }), ...options }, work);

async function backfill(local, dagId, options) {
  const plan = await local.backfill(dagId, { ...options, dryRun: true });
  const { id } = await local.backfill(dagId, options);
  await local.settle();
  return { plan, done: await local.getBackfill(id) };
}

const spansOf = async (local, dagId) =>
  (await local.runs(dagId)).items.map(({ partitionKey, partitions }) =>
    (partitions ? `${partitions.from}..${partitions.to}` : partitionKey).replaceAll('2026-', ''),
  );

describe('params', () => {
  it("are the DAG's in every run, under a trigger's or a backfill's, which a dependent does not get", async () => {
    const seen = [];
    const note = ({ dagRun }) => void seen.push([dagRun.dagId, dagRun.params]);
    const dags = [
      daily({ params: { region: 'eu', limit: 5 } }, note),
      reader(new Asset('p'), { params: { own: 1 } }, note),
    ];
    const local = await localPipelines(dags, NOW);
    await local.advanceTo('2026-04-02T00:01');
    await local.trigger('p', { partitionKey: '2026-03-01', params: { limit: 6 } });
    await local.settle();
    await backfill(local, 'p', { from: '2026-03-02', to: '2026-03-02', params: { region: 'us' } });
    expect(seen.filter(([id]) => id === 'p').map(([, params]) => params)).toEqual([
      { region: 'eu', limit: 5 },
      { region: 'eu', limit: 6 },
      { region: 'us', limit: 5 },
    ]);
    expect(seen.filter(([id]) => id === 'c').map(([, params]) => params)).toEqual(Array(3).fill({ own: 1 }));
  });

  it('must be JSON', async () => {
    await expect(localPipelines([daily({ params: { at: new Map() } })])).rejects.toThrow(
      '"params" is not JSON: "at" is a Map',
    );
  });
});

describe('partitionsPerRun', () => {
  it('lets a queued run finish that its backfill gave up while the DAG was gone', async () => {
    const dags = [daily({ partitionsPerRun: 7 })];
    const local = await localPipelines(dags, NOW);
    await local.pause('p');
    const { id } = await local.backfill('p', MARCH);
    await local.settle();
    await local.redeploy([producer('other', '@yearly')]);
    await local.settle();
    expect((await local.getBackfill(id)).state).toBe('failed');
    await local.redeploy(dags);
    await local.resume('p').then(local.settle);
    expect((await local.runs('p')).items).toMatchObject([{ state: 'success', partitionKey: '2026-03-01' }]);
  });

  it('builds two years in 24 runs, each day with its own version and metadata, and leaves live runs single', async () => {
    const local = await localPipelines([loadVisits], NOW);
    const { plan, done } = await backfill(local, 'load_visits', { from: '2024-04-01', to: '2026-03-31' });
    expect(plan.counts).toMatchObject({ total: 730, runs: 24 });
    expect(done).toMatchObject({ state: 'success', counts: { total: 730, success: 730, runs: 24, active: 0 } });
    expect((await local.events('visits', { partitionKey: '2025-06-17' })).items).toMatchObject([
      { version: 1, metadata: { rows: 34 } },
    ]);
    expect((await local.runs('load_visits', { partitionKey: '2024-04-17' })).items).toMatchObject([
      { partitions: { from: '2024-04-01', to: '2024-05-01', count: 31 } },
    ]);
    await local.advanceTo('2026-04-02T00:01');
    expect((await spansOf(local, 'load_visits')).slice(23)).toEqual(['03-15..03-31', '04-01']);
  });

  it('takes a month of hours at once, and counts each if the run fails', async () => {
    let isBroken = true;
    const hourly = producer('p', '@hourly', {}, { partitionsPerRun: 744 }, ({ fail }) => isBroken && fail('No'));
    const local = await localPipelines([hourly], NOW);
    const { done } = await backfill(local, 'p', MARCH);
    expect(done).toMatchObject({ state: 'failed', counts: { failed: 744, runs: 1 } });
    isBroken = false;
    await local.rerun('p', '2026-03-20T05:00');
    await local.settle();
    expect(await statesOf(local, 'p', MARCH)).toEqual(Array(744).fill('built'));
    expect((await local.events('p')).items).toHaveLength(744);
  });

  it.each([false, true])('keeps segments apart and stops at a built day (reverse: %s)', async (reverse) => {
    const local = await localPipelines([daily({ partitionsPerRun: 10 }, undefined, { segments: ['eu', 'us'] })], NOW);
    await local.mark('p', 'eu|2026-03-03', 'built');
    const { plan } = await backfill(local, 'p', { from: '2026-03-01', to: '2026-03-06', reverse });
    expect(plan.counts).toMatchObject({ total: 11, runs: 3 });
    expect((await spansOf(local, 'p')).sort()).toEqual([
      'eu|03-01..eu|03-02',
      'eu|03-04..eu|03-06',
      'us|03-01..us|03-06',
    ]);
  });

  it('runs SQL on the window, and refuses a single key or date', async () => {
    const texts = [];
    const db = { query: (text) => void texts.push(text) };
    const handlers = [
      sql(db, "SELECT '{{ data_interval_start | ds }}', '{{ data_interval_end | ds }}'"),
      sql(db, "SELECT '{{ ds }}'"),
      ({ ds }) => ds,
      ({ partition }) => partition.key,
      ({ dagRun }) => dagRun.partitionKey,
    ];
    const schedule = new CronPartitionTimetable('@daily', DAYS);
    const each = dag('p', { schedule, partitionsPerRun: 31 }, ({ task }) => {
      for (const [index, handler] of handlers.entries()) task(`t${index}`, handler);
    });
    const local = await localPipelines([each], NOW);
    await backfill(local, 'p', MARCH);
    expect(texts).toEqual(["SELECT '2026-03-01', '2026-04-01'"]);
    const errors = (await local.run('p', '2026-03-09')).tasks.slice(1).map(({ attempts }) => attempts[0].error.message);
    expect(errors).toEqual([
      expect.stringContaining('This run builds several partitions. Select from data_interval_start'),
      expect.stringContaining('no single ds: this run builds 31 partitions, from "2026-03-01" to "2026-03-31"'),
      expect.stringContaining('no single partition.key'),
      expect.stringContaining('no single dagRun.partitionKey'),
    ]);
  });

  it("gives a dependent's run all its inputs once, each partition its own lineage, and only the days that differ", async () => {
    const changed = new Set<string>();
    const load = ({ partitions, outlet }) => {
      for (const { key } of partitions) outlet(new Asset('p')).of(key).dataVersion = String(changed.has(key));
    };
    const read = [];
    const look = async ({ upstream }) => void read.push((await upstream(new Asset('p'))).partitions.length);
    const mapper = new OffsetMapper({ upstreamMapper: new StartOfDayMapper(), offsets: [0, -1] });
    const local = await localPipelines(
      [daily({ partitionsPerRun: 31 }, load), reader(new Asset('p'), { partitionsPerRun: 31 }, look, mapper)],
      NOW,
    );
    await backfill(local, 'p', MARCH);
    expect((await local.lineage('c', '2026-03-10')).items.map(({ key }) => key)).toEqual(['2026-03-09', '2026-03-10']);
    changed.add('2026-03-10');
    const { done } = await backfill(local, 'p', { ...MARCH, reprocess: 'all' });
    expect([await spansOf(local, 'c'), read]).toEqual([
      ['03-02..03-31', '03-10..03-11'],
      [31, 3],
    ]);
    expect(done.dags[1].counts).toMatchObject({ success: 2, unchanged: 28, runs: 1 });
  });

  it('counts a predecessor in the same run as ready, and takes the later ones along', async () => {
    const local = await localPipelines(
      [daily({ partitionsPerRun: 20, dependsOnPast: true, startDate: '2026-03-01' })],
      { now: '2026-03-01' },
    );
    await local.advanceTo('2026-04-01T12:00');
    const { plan, done } = await backfill(local, 'p', { from: '2026-03-02', to: '2026-03-02', reprocess: 'all' });
    expect((await spansOf(local, 'p')).slice(31)).toEqual(['03-02..03-21', '03-22..03-31']);
    expect([plan.counts, done.counts]).toMatchObject(Array(2).fill({ total: 30, runs: 2 }));
    expect(await statesOf(local, 'p', MARCH)).toEqual(Array(31).fill('built'));
  });

  it('splits where asOf chooses another snapshot', async () => {
    const prices = external('prices', '@daily', DAYS);
    const local = await localPipelines(
      [daily({}), reader([new Asset('p'), asOf(prices)], { partitionsPerRun: 31 })],
      NOW,
    );
    await feed(local, 'prices', ['2026-02-20', '2026-03-10']);
    const { plan } = await backfill(local, 'p', MARCH);
    expect([plan.dags[1].counts.runs, await spansOf(local, 'c')]).toEqual([2, ['03-01..03-09', '03-10..03-31']]);
  });

  it('keeps a second run of a key waiting, and publishes all but a partition whose input is withdrawn meanwhile', async () => {
    const { open, reached, pass } = gate();
    const source = external('in', '@daily', DAYS);
    const local = await localPipelines([consumer('other', source)], NOW);
    await feed(local, 'in', days('2026-03', 4));
    await local.redeploy([reader(source, { partitionsPerRun: 31 }, pass)]);
    await local.backfill('c', { from: '2026-03-01', to: '2026-03-04' });
    const settled = local.settle();
    await reached;
    const { runId } = await local.trigger('c', { partitionKey: '2026-03-04' });
    await local.invalidate('in', { partitionKey: '2026-03-02' });
    await expect.poll(async () => (await local.plumbing.undelivered('in')).pending).toBe(false);
    expect((await local.run('c', runId)).state).toBe('queued');
    open();
    await settled;
    expect(await statesOf(local, 'c', { from: '2026-03-01', to: '2026-03-04' })).toEqual([
      'built',
      'stale',
      'built',
      'built',
    ]);
    const published = (await local.events('c')).items.filter(({ withdrawn }) => !withdrawn);
    expect(published.map(({ partitionKey }) => partitionKey.slice(8))).toEqual(['01', '03', '04', '04']);
  });

  it('withdraws every partition when its check fails, and refuses a rerun once one has moved on', async () => {
    let isBad = false;
    const audited = dag(
      'p',
      { schedule: new CronPartitionTimetable('@daily', DAYS), partitionsPerRun: 5 },
      ({ task }) => {
        task(
          'audit',
          { outlets: [new Asset('p')], onFailure: 'invalidate' },
          ({ fail }) => isBad && fail('Duplicates'),
        );
      },
    );
    const local = await localPipelines([audited, consumer('c', 'p')], NOW);
    const range = { from: '2026-03-01', to: '2026-03-03' };
    await backfill(local, 'p', range);
    isBad = true;
    await backfill(local, 'p', { ...range, reprocess: 'all' });
    expect(await statesOf(local, 'c', range)).toEqual(['stale', 'stale', 'stale']);
    await local.mark('p', '2026-03-03', 'built');
    await expect(local.rerun('p', '2026-03-02')).rejects.toThrow('"2026-03-03" has had another run or a mark since');
  });

  it('fails a rerun, and frees its slot, if a partition moves on while that is queued and the last commit fails', async () => {
    const local = await localPipelines([daily({ partitionsPerRun: 5 })], NOW);
    await backfill(local, 'p', { from: '2026-03-01', to: '2026-03-03' });
    const { runId, tasks } = await local.run('p', '2026-03-01');
    await local.pause('p');
    await local.rerun('p', runId, { from: tasks[0].taskId });
    await local.mark('p', '2026-03-03', 'built');
    const { commit } = MemoryStore.prototype;
    const spy = vi.spyOn(MemoryStore.prototype, 'commit').mockImplementation(function (writes) {
      if (!writes.some(({ item }) => item?.data.includes('It cannot be rerun'))) return commit.call(this, writes);
      spy.mockRestore();
      return Promise.reject(new Error('The process died.'));
    });
    await local.resume('p').catch(() => {});
    await local.settle().catch(() => {});
    await local.advanceTo(new Date(local.now().getTime() + 3_600_000));
    expect(await local.run('p', runId)).toMatchObject({
      state: 'failed',
      error: expect.stringContaining('one of its partitions has had another run or a mark since'),
    });
  });

  it('waits in the queue of a paused DAG as one run, and fills it once resumed', async () => {
    const local = await localPipelines([daily({ partitionsPerRun: 31, startPaused: true })], NOW);
    const { done } = await backfill(local, 'p', MARCH);
    expect(done).toMatchObject({ paused: ['p'], counts: { queued: 1 } });
    expect(await stateOf(local, 'p', '2026-03-02')).toBe('missing');
    await local.resume('p');
    await local.settle();
    expect(await spansOf(local, 'p')).toEqual(['03-01..03-31']);
  });

  it('gives `upstream` the newer version of an input that is corrected while the run gathers its partitions', async () => {
    const seen = [];
    const raw = external('raw', '@daily', DAYS);
    const note = async ({ upstream }) => void seen.push(...(await upstream(raw)).partitions);
    const twoDays = new OffsetMapper({ upstreamMapper: new StartOfDayMapper(), offsets: [-1, 0] });
    const local = await localPipelines([reader(raw, { partitionsPerRun: 2 }, note, twoDays)], NOW);
    await feed(local, 'raw', days('2026-03', 3));
    seen.length = 0;
    const { commit } = MemoryStore.prototype;
    const spy = vi.spyOn(MemoryStore.prototype, 'commit').mockImplementation(async function (writes) {
      const isCommitted = await commit.call(this, writes);
      if (!writes.some(({ item }) => item?.data.includes('"isGathering":true'))) return isCommitted;
      spy.mockRestore();
      await local.emit('raw', { partitionKey: '2026-03-02' });
      return isCommitted;
    });
    await local.backfill('c', { from: '2026-03-02', to: '2026-03-03', reprocess: 'all' }).then(local.settle);
    expect(seen.slice(0, 3).map(({ key, version }) => `${key} v${version}`)).toEqual([
      '2026-03-01 v1',
      '2026-03-02 v2',
      '2026-03-03 v1',
    ]);
  });

  it('is refused where keys are not times, or one commit could not hold the outlets', async () => {
    await expect(localPipelines([single('p', { partitionsPerRun: 2 })])).rejects.toThrow('its keys are not times');
    const wide = dag('p', { schedule: new CronPartitionTimetable('@daily'), partitionsPerRun: 744 }, ({ task }) => {
      task('t', { outlets: ['a', 'b', 'c'].map((id) => new Asset(id)) }, () => {});
    });
    await expect(localPipelines([wide])).rejects.toThrow('3 outlets for up to 744 partitions, and can publish 2,000');
  });
});
