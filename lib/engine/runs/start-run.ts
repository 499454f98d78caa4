// How a run gets from being asked for to having a slot. One key has one active run; the rest wait behind it.

import { PartiflowError } from '../../common/errors.js';
import { LIMITS } from '../../common/limits.js';
import { quote } from '../../common/text.js';
import type { DagNode } from '../../define/graph.js';
import { addressOfStored, wholeOf } from '../facts/address.js';
import { loadFacts, withUpstream } from '../facts/load.js';
import { type Facts, reloadMetAt } from '../model/facts.js';
import { nameIn, type Partition } from '../model/partition.js';
import { UNKEYED } from '../model/version.js';
import { buildIdOf } from '../store/builds.js';
import { expiry } from '../store/expiry.js';
import { newId } from '../store/ids.js';
import { indexPrefix, ofDag } from '../store/layout.js';
import type { RunPartition, RunRecord } from '../store/records.js';
import { aboutRun, drivingBackfill, executionOf, firstPartition, RUNS_REMEMBERED, saveRun } from '../store/runs.js';
import type { Transaction } from '../store/transaction.js';
import { tryNow } from '../store/try-now.js';
import { doNext } from '../work/due-work.js';
import { watch } from '../work/watch.js';
import { beginBuild } from './builds.js';
import { dateOf } from './new-run.js';
import { reportStart } from './reports.js';
import { savePartition } from './save-partition.js';
import { canStartAtOnce, queueEntryOf, takeSlot } from './slots.js';
import { unservedBy } from './unserved.js';

/** Ticks and triggers without a key go on side by side, so their runs leave the DAG's one partition alone. */
export function holdsItsKey(run: RunRecord): boolean {
  return firstPartition(run) !== null || run.cause === 'asset' || run.isOnePartition === true;
}

/** The facts of the partition that a run begins with; `null` if the run holds no key. */
export async function factsOfRun(tx: Transaction, dag: DagNode, run: RunRecord): Promise<Facts | null> {
  return holdsItsKey(run) ? loadFacts(tx, addressOfStored(dag, run.partitions[0])) : null;
}

/** Saves the run and its partition. `before` is the run's state as stored, or `null` for a new one. */
export async function submitRun(
  tx: Transaction,
  dag: DagNode,
  run: RunRecord,
  given: Facts | null,
  before: RunRecord['state'] | null,
): Promise<void> {
  const facts = given && withRunListed(tx, given, run.runId);
  if (!facts?.partition.active) return admitRun(tx, dag, run, facts, before);
  const { partition } = facts;
  if (partition.next.length >= LIMITS.runsWaitingPerKey) {
    throw new PartiflowError(
      'limit',
      `${quote(partition.key)} already has ${LIMITS.runsWaitingPerKey} runs waiting, which is the limit. Let them finish, or cancel some.`,
    );
  }
  saveRun(tx, run, before);
  await savePartition(tx, { ...facts, partition: { ...partition, next: [...partition.next, run.runId] } });
}

export function withRunListed(tx: Transaction, facts: Facts, runId: string): Facts {
  const { dag, name, partition } = facts;
  const earlier = partition.runs.filter((id) => id !== runId);
  for (const id of name.id === '' ? [] : earlier.slice(RUNS_REMEMBERED - 1))
    tx.put(ofDag(dag.id).olderRuns.at(indexPrefix(name.id) + id), true, expiry(tx.engine));
  return { ...facts, partition: { ...partition, runs: [runId, ...earlier].slice(0, RUNS_REMEMBERED) } };
}

/** Starts a run that has just been weighed if nothing is ahead of it, and otherwise queues it. */
async function admitRun(
  tx: Transaction,
  dag: DagNode,
  run: RunRecord,
  facts: Facts | null,
  before: RunRecord['state'] | null,
): Promise<void> {
  if (await canStartAtOnce(tx, dag)) return startRun(tx, dag, run, facts, before);
  const active = enqueue(tx, dag, run, before);
  if (facts) await savePartition(tx, { ...facts, partition: { ...facts.partition, active } });
}

/** Returns what the run's partition notes of it. */
export function enqueue(
  tx: Transaction,
  dag: DagNode,
  run: RunRecord,
  before: RunRecord['state'] | null,
): Partition['active'] {
  saveRun(tx, run, before);
  tx.put(queueEntryOf(run), run.runId);
  // The runs that are ahead of it may all end, and the DAG leave the sweeper's list, before this commits.
  watch(tx, dag.id, run.runId);
  // A close may have looked at the queue just before this commit.
  lookAtQueue(tx, dag);
  return { runId: run.runId, started: false, isRerun: keepsItsInputs(run) || undefined };
}

export function lookAtQueue(tx: Transaction, { id: dagId }: DagNode): void {
  const { engine } = tx;
  tx.afterCommit(() => engine.dispatch(engine, { type: 'Slot Freed', detail: { dagId } }), `queue ${dagId}`);
}

/** A rerun keeps the tasks, the windows and the inputs that its finished tasks had. */
function keepsItsInputs({ kept, partitions }: RunRecord): boolean {
  return kept.length > 0 || partitions.length > 1;
}

export async function startRun(
  tx: Transaction,
  dag: DagNode,
  queued: RunRecord,
  facts: Facts | null,
  before: RunRecord['state'] | null,
): Promise<void> {
  const { engine } = tx;
  const { runId } = queued;
  let run: RunRecord = { ...queued, state: 'running', startedAt: engine.clock.now() };
  if (keepsItsInputs(run)) {
    const reloads = run.plan?.tasks.some(({ id, outlets }) => outlets && !run.kept.includes(id));
    run = {
      ...run,
      isGathering: run.partitions.length > 1 || undefined,
      since: reloads ? newId(engine.clock) : run.since,
    };
    if (facts) await keepInputs(tx, facts, run);
  } else {
    const part = facts ? await takeInputs(tx, facts, run) : await takeInputsAside(tx, dag, run);
    const ds = facts?.parsed ? dateOf(dag, part) : run.ds;
    run = { ...run, plan: dag.plan, partitions: [part], ds, since: newId(engine.clock) };
  }
  saveRun(tx, run, before);
  await takeSlot(tx, run);
  const backfillId = drivingBackfill(run);
  if (!run.isGathering) startExecution(tx, run);
  else if (backfillId === undefined) doNext(tx, { kind: 'rejoin', dagId: dag.id, runId });
  else if (before === 'queued')
    tx.afterCommit(() => engine.dispatch(engine, { type: 'Backfill Ready', detail: { backfillId } }));
}

export function startExecution(tx: Transaction, run: RunRecord): void {
  const { engine } = tx;
  const { dagId, runId } = run;
  reportStart(tx, run);
  tx.afterCommit(() => {
    const fields = { cause: run.cause };
    engine.log({ level: 'info', event: 'run-started', message: 'Run started.', fields, ...aboutRun(run) });
    return tryNow(engine, () => engine.executor.start(executionOf(run)), { dagId, runId });
  });
}

/** Fixes what the run reads for one partition, and saves that partition. */
export async function takeInputs(tx: Transaction, given: Facts, run: RunRecord): Promise<RunPartition> {
  const [{ runId }, { last, requests }] = [run, given.partition];
  const mayBeTakenBack = drivingBackfill(run) && given.dag.plan.tasks.some(({ pool }) => pool);
  const replaced = mayBeTakenBack ? { ...nameIn(given.partition), last, requests } : undefined;
  const { facts, build, isPartial } = await beginBuild(tx, await withUpstream(tx, given), runId);
  const partition = {
    ...facts.partition,
    requests: unservedBy(tx.engine.graph, run, requests),
    active: { runId, started: true, replaced },
  };
  await savePartition(tx, { ...facts, partition });
  return { ...facts.name, buildId: build.id, partial: isPartial || undefined };
}

/** A rerun goes on with its build. The tasks that are left read the data as it is now, which a reload may have holed. */
export async function keepInputs(tx: Transaction, given: Facts, { runId, since }: RunRecord): Promise<void> {
  const facts = await withUpstream(tx, given);
  const { last } = facts.partition;
  const metReloadAt = reloadMetAt(facts);
  const mixedUnder = last?.mixedUnder ?? (metReloadAt && facts.upstream?.definitions);
  const partition = {
    ...facts.partition,
    approval: undefined,
    last: last && { ...last, mixedUnder, metReloadAt: last.metReloadAt ?? metReloadAt, since: since ?? last.since },
    active: { runId, started: true },
  };
  await savePartition(tx, { ...facts, partition });
}

/** For a run that holds no key. It uses up no event. */
async function takeInputsAside(tx: Transaction, dag: DagNode, { runId, launch }: RunRecord): Promise<RunPartition> {
  const hasInputs = dag.spec.schedule.kind === 'asset' || dag.references.length > 0;
  if (!hasInputs) return { ...UNKEYED, buildId: buildIdOf([runId], false) };
  const facts = await loadFacts(tx, wholeOf(dag));
  return { ...UNKEYED, buildId: (await beginBuild(tx, facts, runId, `${runId}#${launch}`)).build.id };
}
