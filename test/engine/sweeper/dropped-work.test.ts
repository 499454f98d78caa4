// Work that the fast path drops at an awkward moment, and that the sweeper must still finish.
import { Asset, asOf, type Dag, dag, Pool, poll } from 'partiflow';
import { localPipelines } from 'partiflow/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { MINUTE, SECOND } from '../../../lib/common/time.js';
import { loadDefinitions } from '../../../lib/define/load.js';
import { doWork } from '../../../lib/engine/api/due-work.js';
import { createEngine, UPDATE_WINDOW } from '../../../lib/engine/api/engine.js';
import { createOperations } from '../../../lib/engine/api/operations.js';
import { handleSignal } from '../../../lib/engine/api/signals.js';
import { closeRun } from '../../../lib/engine/execution/close.js';
import { stepTask } from '../../../lib/engine/execution/step.js';
import { SWEEP_INTERVAL } from '../../../lib/engine/queries/scheduler.js';
import { waitForSlots } from '../../../lib/engine/runs/pools.js';
import { dueWorkOf } from '../../../lib/engine/store/layout.js';
import { readAll } from '../../../lib/engine/store/read.js';
import { sweep } from '../../../lib/engine/sweeper/sweep.js';
import { MemoryStore } from '../../../lib/local/memory/memory-store.js';
import { VirtualClock } from '../../../lib/local/memory/virtual-clock.js';
import { consumer, DAYS, external, feed, keysRun, nothing, producer, stateOf } from '../pipelines.js';
import { passMinutes } from '../slow-work.js';

const DAY = '2026-03-01';

/** The bus loses every signal, so all is left to the sweeper. Each execution has this status, and runs nothing. */
function losingSignals(status) {
  const clock = new VirtualClock(Date.parse('2026-03-02T12:00Z'));
  const started = [];
  const executor = { start: async (each) => void started.push(each), status: async () => status, stop: nothing };
  const ports = { store: new MemoryStore(), bus: { publish: async () => {} }, executor, clock, log: nothing };
  return { clock, started, ports };
}

test.each(['publication', 'withdrawal'])(
  "a %s that a removed DAG's task commits just after the deploy is not left due for good",
  async (kind) => {
    const { clock, started, ports } = losingSignals('running');
    const engineOf = (dags: Dag[]) => {
      const { manifest, code } = loadDefinitions(dags);
      const settings = { retention: null, updateWindow: UPDATE_WINDOW, dispatch: handleSignal };
      return createEngine({ manifest, loadCode: async () => code, ports, ...settings });
    };
    const kept = producer('kept', '@yearly');
    const removed = dag('removed', { schedule: producer('removed', '@daily', DAYS).options.schedule }, ({ task }) => {
      task('work', { outlets: [new Asset('rows')], onFailure: 'invalidate' }, () => {
        if (kind === 'withdrawal') throw new Error('boom');
      });
    });
    const [old, next] = [engineOf([kept, removed]), engineOf([kept])];
    await sweep(old, { schedules: false });
    await createOperations(old).trigger('removed', { partitionKey: DAY });

    const deployedAt = clock.now() + MINUTE;
    clock.moveTo(deployedAt);
    await sweep(next, { schedules: false });
    clock.moveTo(deployedAt + 20 * SECOND);
    await stepTask(old, started[0], 'work');
    expect(await readAll(next, dueWorkOf('removed'))).not.toEqual([]);

    // One sweep falls after the update window of the deploy, and within that of the task's commit.
    for (let sweeps = 1; sweeps <= 36; sweeps++) {
      clock.moveTo(deployedAt + sweeps * SWEEP_INTERVAL + SECOND);
      await sweep(next, { schedules: false });
    }
    expect(await readAll(next, dueWorkOf('removed'))).toEqual([]);
  },
);

test('a cancelled run whose task was waiting for a pool gets its teardown, even if the execution for that is lost', async () => {
  const calls = [];
  const cluster = dag('cluster', {}, ({ task }) => {
    const made = task('create', nothing);
    const steps = task('steps', { after: [made], pool: new Pool('p', { slots: 1 }) }, nothing);
    task('drop', { after: [steps], teardown: made }, () => void calls.push('drop'));
  });
  const { clock, started, ports } = losingSignals('stopped');
  const { manifest, code } = loadDefinitions([cluster]);
  const engine = createEngine({ manifest, loadCode: async () => code, ports, retention: null, dispatch: handleSignal });
  const operations = createOperations(engine);
  const { runId } = await operations.trigger('cluster');
  for (const taskId of ['create', 'steps']) await stepTask(engine, started[0], taskId);
  await operations.cancel('cluster', runId);
  await closeRun(engine, started[0]);
  expect(started).toHaveLength(2);

  clock.moveTo(clock.now() + 2 * SWEEP_INTERVAL);
  await sweep(engine, { schedules: false });
  expect(started).toHaveLength(3);
  await stepTask(engine, started[2], 'drop');
  await closeRun(engine, started[2]);
  expect([calls, (await operations.run('cluster', runId)).state]).toEqual([['drop'], 'cancelled']);
});

test('a live event still starts its consumer after a backfill without downstream has reported the same data', async () => {
  const load = producer('load', '@daily', DAYS, { startDate: DAY, endDate: DAY }, ({ outlet }) => {
    outlet(new Asset('load')).dataVersion = 'same';
  });
  const local = await localPipelines([load, consumer('report', 'load')], { now: '2026-04-01T00:00Z' });
  const { commit } = MemoryStore.prototype;
  const outage = vi.spyOn(MemoryStore.prototype, 'commit').mockImplementation(function (writes) {
    const isForConsumer = writes.some(({ key }) => key.pk.startsWith('dag#report#'));
    return isForConsumer ? Promise.reject(new Error('Throttled')) : commit.call(this, writes);
  });
  onTestFinished(() => outage.mockRestore());
  await local.trigger('load', { partitionKey: DAY });
  // The harness passes on an error that on AWS would only end one function's call.
  await local.settle().catch(nothing);
  outage.mockRestore();
  await local.settle();
  expect([await keysRun(local, 'report'), (await local.plumbing.undelivered('load')).pending]).toEqual([[], true]);

  await local.backfill('load', { from: DAY, to: DAY, reprocess: 'all', downstream: false }).then(local.settle);
  expect(await keysRun(local, 'load')).toEqual([DAY, DAY]);
  await passMinutes(local, 10);
  expect([await keysRun(local, 'report'), await stateOf(local, 'report', DAY)]).toEqual([[DAY], 'built']);
});

test('a run whose execution is lost goes on, though an item behind a task that a deploy added was waiting for a pool', async () => {
  const { clock, started, ports } = losingSignals('absent');
  const job = poll({
    start: () => 'job',
    check: () => ({ done: true }),
    every: { seconds: 30 },
    timeout: { hours: 1 },
  });
  const [old, next] = [false, true].map((hasFront) => {
    const loads = dag('loads', {}, ({ task }) => {
      const after = hasFront ? [task('front', nothing)] : [];
      task('load', { after, each: task('list', () => [1, 2]), pool: new Pool('p', { slots: 1 }) }, job);
    });
    const { manifest, code } = loadDefinitions([loads]);
    return createEngine({ manifest, loadCode: async () => code, ports, retention: null, dispatch: handleSignal });
  });
  await createOperations(old).trigger('loads');
  const stepItem = (engine, number) => stepTask(engine, started.at(-1), 'load', { lane: { number, calls: 0 } });
  for (const taskId of ['list', 'load']) await stepTask(old, started[0], taskId);
  for (const index of [0, 1]) {
    await stepItem(old, index);
    await waitForSlots(old, started[0], { taskId: 'load', index }, `token ${index}`);
  }
  await stepItem(old, 0);
  // The first restart only sees the job to its end, and the execution of the second never comes.
  await closeRun(next, started[0]);
  clock.moveTo(clock.now() + MINUTE);
  await stepItem(next, 0);
  await closeRun(next, started[1]);
  expect(started).toHaveLength(3);

  for (let sweeps = 0; sweeps < 12; sweeps++) {
    clock.moveTo(clock.now() + SWEEP_INTERVAL);
    await sweep(next, { schedules: false });
  }
  expect(started.length).toBeGreaterThan(3);
});

test("a version that is still on its way when its partition is adopted becomes that partition's only version", async () => {
  const { clock, started, ports } = losingSignals('running');
  const { manifest, code } = loadDefinitions([consumer('clean', external('raw', '@daily', DAYS))]);
  const engine = createEngine({ manifest, loadCode: async () => code, ports, retention: null, dispatch: handleSignal });
  const operations = createOperations(engine);
  const doSharedWork = async () => {
    clock.moveTo(clock.now() + SECOND);
    for (const due of await readAll(engine, dueWorkOf(null))) await doWork(engine, null, due);
  };
  await operations.emit('raw', { partitionKey: DAY }).then(doSharedWork);
  await stepTask(engine, started[0], 'work');
  await closeRun(engine, started[0]);
  await operations.pause('clean');
  await operations.emit('raw', { partitionKey: DAY }).then(doSharedWork);
  await operations.adopt({ from: DAY, to: DAY }).then(doSharedWork);
  await sweep(engine, { schedules: false, grace: 0 });
  expect(await operations.explain('clean', DAY)).toMatchObject({ reason: expect.stringContaining('adopted') });
  expect((await operations.assetPartitions('clean', { partitionKey: DAY })).items).toMatchObject([{ version: 1 }]);
});

test('a version that is still on its way when a mark accepts it for another window starts no consumer', async () => {
  const { clock, started, ports } = losingSignals('running');
  const [old, next] = ['UTC', 'Europe/Paris'].map((timezone) => {
    const { manifest, code } = loadDefinitions([
      producer('load', '@daily', { ...DAYS, timezone }),
      consumer('clean', 'load'),
    ]);
    return createEngine({ manifest, loadCode: async () => code, ports, retention: null, dispatch: handleSignal });
  });
  await createOperations(old).trigger('load', { partitionKey: DAY });
  await stepTask(old, started[0], 'work');
  await closeRun(old, started[0]);
  const operations = createOperations(next);
  clock.moveTo(clock.now() + SECOND);
  await operations.mark('load', DAY, 'built');
  await sweep(next, { schedules: false, grace: 0 });
  expect((await operations.assetPartitions('load', { partitionKey: DAY })).items).toMatchObject([{ version: 1 }]);
  expect(await keysRun(operations, 'clean')).toEqual([]);
});

test('the last DAG of a diamond waits while a version from a late outbox has yet to reach the DAG in between', async () => {
  const dags = [
    producer('load', '@daily', DAYS, { startDate: DAY, endDate: DAY }),
    consumer('clean', 'load'),
    consumer('report', [new Asset('clean'), asOf(new Asset('load'))]),
  ];
  const local = await localPipelines(dags, { now: '2026-04-01T00:00Z' });
  let refused = 'asset#load';
  const { commit } = MemoryStore.prototype;
  const outage = vi.spyOn(MemoryStore.prototype, 'commit').mockImplementation(function (writes) {
    const isRefused = writes.some(({ key }) => key.pk.startsWith(refused));
    return isRefused ? Promise.reject(new Error('Throttled')) : commit.call(this, writes);
  });
  onTestFinished(() => outage.mockRestore());
  await local.trigger('load', { partitionKey: DAY });
  await local.settle().catch(nothing);
  refused = 'nothing';
  await local.settle();
  await local.trigger('load', { partitionKey: DAY }).then(local.settle);
  refused = 'dag#clean#';
  await passMinutes(local, 10).catch(nothing);
  await local.settle().catch(nothing);
  expect((await local.assetPartitions('load', { partitionKey: DAY })).items).toMatchObject([{ version: 2 }]);
  expect(await keysRun(local, 'report')).toEqual([DAY]);
  outage.mockRestore();
  await passMinutes(local, 60);
  expect([await keysRun(local, 'report'), await stateOf(local, 'report', DAY)]).toEqual([[DAY, DAY], 'built']);
});

test("a skipped partition's data arrives as withdrawn, if a later run has failed its audit while it was on its way", async () => {
  const { clock, started, ports } = losingSignals('running');
  const load = dag('load', { schedule: producer('load', '@daily', DAYS).options.schedule }, ({ task }) => {
    task('work', { outlets: [new Asset('load')], onFailure: 'invalidate' }, () => {
      if (started.length > 1) throw new Error('Duplicates');
    });
  });
  const { manifest, code } = loadDefinitions([load]);
  const engine = createEngine({ manifest, loadCode: async () => code, ports, retention: null, dispatch: handleSignal });
  const operations = createOperations(engine);
  const deliverNewestFirst = async () => {
    for (const due of (await readAll(engine, dueWorkOf('load'))).toReversed()) await doWork(engine, 'load', due);
  };
  await operations.mark('load', DAY, 'skipped').then(deliverNewestFirst);
  for (const index of [0, 1]) {
    clock.moveTo(clock.now() + SECOND);
    await operations.trigger('load', { partitionKey: DAY });
    await stepTask(engine, started[index], 'work');
    await closeRun(engine, started[index]);
  }
  await deliverNewestFirst();
  expect((await operations.assetPartitions('load', { partitionKey: DAY })).items).toMatchObject([
    { version: 2, withdrawn: { reason: expect.stringContaining('Duplicates') } },
  ]);
});

test('a skipped partition is no longer listed as stale once good data has replaced what its first run left', async () => {
  const { clock, started, ports } = losingSignals('running');
  const load = dag('load', { schedule: producer('load', '@daily', DAYS).options.schedule }, ({ task }) => {
    task('work', { outlets: [new Asset('load')], onFailure: 'invalidate' }, ({ skip }) => {
      if (started.length === 1) throw new Error('Duplicates');
      if (started.length === 3) skip('Nothing new');
    });
  });
  const { manifest, code } = loadDefinitions([load]);
  const engine = createEngine({ manifest, loadCode: async () => code, ports, retention: null, dispatch: handleSignal });
  const operations = createOperations(engine);
  const deliver = async () => {
    for (const due of await readAll(engine, dueWorkOf('load'))) await doWork(engine, 'load', due);
  };
  for (const index of [0, 1, 2]) {
    clock.moveTo(clock.now() + SECOND);
    await operations.trigger('load', { partitionKey: DAY });
    await stepTask(engine, started[index], 'work');
    await closeRun(engine, started[index]);
    if (index !== 1) await deliver();
  }
  const listed = await operations.partitions('load', { from: DAY, to: DAY });
  expect([listed.items[0].state, await stateOf(operations, 'load', DAY)]).toEqual(['skipped', 'skipped']);
});

describe('a mapper that fails on an earlier input while a partition is looked at', () => {
  async function failedOnce() {
    const mapper = { isAway: false };
    const lookUp = (key: string) => {
      if (mapper.isAway) throw new Error('The look-up table is away.');
      return key;
    };
    const inputs = [external('a', '@daily', DAYS), external('b', '@daily', DAYS)];
    const report = consumer('report', inputs, undefined, { partitionMapperConfig: { a: lookUp } });
    const local = await localPipelines([report], { now: '2026-04-01T00:00Z' });
    await feed(local, 'a', [DAY]);
    mapper.isAway = true;
    const replay = async () => {
      mapper.isAway = false;
      const { items } = await local.rejected();
      for (const { id } of items) await local.replay(id).then(local.settle);
      return items.length;
    };
    return { local, mapper, replay };
  }

  test('is listed as rejected although the first try at that is lost', async () => {
    const { local, replay } = await failedOnce();
    const { commit } = MemoryStore.prototype;
    const outage = vi.spyOn(MemoryStore.prototype, 'commit').mockImplementation(function (writes) {
      const isRefused = writes.some(({ key }) => key.pk.includes('rejection'));
      return isRefused ? Promise.reject(new Error('Throttled')) : commit.call(this, writes);
    });
    onTestFinished(() => outage.mockRestore());
    await feed(local, 'b', [DAY]).catch(nothing);
    outage.mockRestore();
    await passMinutes(local, 30);
    expect([await replay(), await stateOf(local, 'report', DAY)]).toEqual([1, 'built']);
  });

  test('is listed again if it fails again after a replay', async () => {
    const { local, mapper, replay } = await failedOnce();
    await feed(local, 'b', [DAY]);
    await replay();
    mapper.isAway = true;
    await feed(local, 'b', [DAY]);
    expect([await replay(), await keysRun(local, 'report')]).toEqual([1, [DAY, DAY]]);
  });
});
