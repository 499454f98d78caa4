// How a run gets from being asked for to having a slot. One key has one active run; the rest wait behind it.
import { PartiflowError } from '../../common/errors.js';
import { LIMITS } from '../../common/limits.js';
import { quote } from '../../common/text.js';
import { type DagNode, isPartitioned } from '../../define/graph.js';
import { canStartAtOnce, queueEntryOf, takeSlot } from '../admission/slots.js';
import type { Verdict } from '../model/decide.js';
import { withdrawnInput } from '../model/input-counts.js';
import { nameIn, type Request } from '../model/partition.js';
import { expiry } from '../store/expiry.js';
import { indexPrefix, ofDag } from '../store/layout.js';
import type { RunRecord } from '../store/records.js';
import { aboutRun, executionOf, RUNS_REMEMBERED, saveRun } from '../store/runs.js';
import { withTaintedPart } from '../store/spans.js';
import type { Transaction } from '../store/transaction.js';
import { tryNow } from '../store/try-now.js';
import { doNext } from '../work/due-work.js';
import { watch } from '../work/watch.js';
import { loadPartition, withInputRecords } from './load.js';
import { canBeHeld, withHolds } from './loaders/holds.js';
import { neighbourOf } from './loaders/neighbours.js';
import { addressOfStored, changed, type Subject, verdictOn } from './loaders/subject.js';
import { dateOf, newRun } from './new-run.js';
import { passOn } from './pass-on.js';
import { takeLatest, takeReferences } from './references.js';
import { savePartition } from './save-partition.js';
import { withTaint } from './taint.js';
import { waitFor } from './wait.js';

export interface Conclusion {
  readonly run: RunRecord | null;
  readonly verdict: Verdict;
}

/** Weighs a request, or else the one that stands, and writes the outcome: a run, a request that waits, or only the facts. */
export function conclude(tx: Transaction, subject: Subject, request?: Request): Promise<unknown> {
  const asked = request ?? subject.partition.request;
  return asked ? answer(tx, subject, asked) : saveIfChanged(tx, subject);
}

export async function answer(tx: Transaction, given: Subject, asked: Request): Promise<Conclusion> {
  const { subject, verdict } = await weigh(tx, given, asked);
  const { dag, name, partition } = subject;
  const { action } = verdict;
  const [hold = null] = verdict.holds;
  if (action === 'run') {
    const run = newRun(tx.engine, dag, name, asked);
    await submitRun(tx, dag, run, subject, null);
    return { run, verdict };
  }
  const standing = partition.request;
  if (action === 'none' && standing && standing !== asked) await conclude(tx, subject);
  // A backfill keeps its own list of what it still wants.
  else if (asked.cause === 'backfill' || (action === 'none' && !standing)) await saveIfChanged(tx, subject);
  else if (action === 'none') savePartition(tx, changed(subject, { request: null, hold: null, patience: null }));
  else {
    // A deadline waits for less than any other request does.
    const waiting = asked.cause === 'deadline' ? asked : (standing ?? asked);
    const isSame = waiting === standing && JSON.stringify(hold) === JSON.stringify(partition.hold);
    await saveIfChanged(tx, isSame ? subject : changed(subject, { request: waiting, hold }));
    if (hold) await waitFor(tx, hold, { dagId: dag.id, id: name.id });
  }
  return { run: null, verdict };
}

/** Loads the costlier facts only for a request that would otherwise run. `companion` is a partition of the same run. */
export async function weigh(
  tx: Transaction,
  given: Subject,
  request: Request,
  companion?: string,
): Promise<{ subject: Subject; verdict: Verdict }> {
  let subject = given;
  const verdictNow = (): Verdict => verdictOn(tx.engine, { ...subject, request });
  let verdict = verdictNow();
  if (verdict.action === 'run' && !subject.partition.hasInputRecords) {
    subject = await withInputRecords(tx, subject);
    verdict = verdictNow();
  }
  if (verdict.action === 'run' && request.cause !== 'manual' && canBeHeld(tx.engine.graph, subject.dag)) {
    subject = await withHolds(tx, subject);
    subject = { ...subject, holds: subject.holds?.filter((hold) => hold.kind !== 'previous' || hold.id !== companion) };
    verdict = verdictNow();
  }
  return { subject: subject.holds ? { ...subject, holds: undefined } : subject, verdict };
}

/** The request that a backfill leaves with a partition which it cannot run, so that mending the cause is enough. */
export function standInFor({ spec }: DagNode): Request {
  return spec.dependsOnPast ? { cause: 'previous' } : { cause: 'asset', event: null };
}

/** Whether a run that has had to wait must be weighed again. What a person asked for never is. */
export function needsSecondLook({ engine }: Transaction, { dag, partition }: Subject, run: RunRecord): boolean {
  if (run.cause === 'manual' || run.launch > 1) return false;
  return canBeHeld(engine.graph, dag) || withdrawnInput(partition.counts) !== null;
}

/** A look at a partition that has no record leaves none. */
async function saveIfChanged(tx: Transaction, subject: Subject): Promise<void> {
  const { dag, partition } = subject;
  const stored = await tx.get(ofDag(dag.id).partitions.at(partition.id));
  const isBlank = !stored && partition.revision === 0 && !partition.request && !partition.hasAlert;
  if (partition !== stored && !isBlank) savePartition(tx, subject);
}

/** Saves the run and its partition. `before` is the run's state as stored, or `null` for a new one. */
export async function submitRun(
  tx: Transaction,
  dag: DagNode,
  run: RunRecord,
  given: Subject | null,
  before: RunRecord['state'] | null,
): Promise<void> {
  const subject = given && withRunListed(tx, given, run.runId);
  if (!subject?.partition.active) return admitRun(tx, dag, run, subject, before);
  const { next, key } = subject.partition;
  if (next.length >= LIMITS.runsWaitingPerKey) {
    throw new PartiflowError(
      'limit',
      `${quote(key)} already has ${LIMITS.runsWaitingPerKey} runs waiting, which is the limit. Let them finish, or cancel some.`,
    );
  }
  saveRun(tx, run, before);
  savePartition(tx, changed(subject, { next: [...next, run.runId] }));
}

export function withRunListed(tx: Transaction, subject: Subject, runId: string): Subject {
  const { dag, name, partition } = subject;
  const earlier = partition.runs.filter((id) => id !== runId);
  for (const id of earlier.slice(RUNS_REMEMBERED - 1))
    tx.put(ofDag(dag.id).olderRuns.at(indexPrefix(name.id) + id), true, expiry(tx.engine));
  return changed(subject, { runs: [runId, ...earlier].slice(0, RUNS_REMEMBERED) });
}

/** Starts the run if nothing is ahead of it, and otherwise queues it. Its partition must have no active run. */
export async function admitRun(
  tx: Transaction,
  dag: DagNode,
  run: RunRecord,
  subject: Subject | null,
  before: RunRecord['state'] | null,
): Promise<void> {
  const isWeighed = before !== 'queued' || !subject || !needsSecondLook(tx, subject, run);
  if (isWeighed && (await canStartAtOnce(tx, dag))) return startRun(tx, dag, run, subject, before);
  saveRun(tx, run, before);
  tx.put(queueEntryOf(run), run.runId);
  // The runs that are ahead of it may all end, and the DAG leave the sweeper's list, before this commits.
  watch(tx, dag.id, run.runId);
  const active = { runId: run.runId, started: false, ...(run.revision !== null && { isRerun: true }) };
  if (subject) savePartition(tx, changed(subject, { active }));
  // A close may have looked at the queue just before this commit.
  lookAtQueue(tx, dag);
}

export function lookAtQueue(tx: Transaction, { id: dagId }: DagNode): void {
  const { engine } = tx;
  tx.afterCommit(() => engine.dispatch(engine, { type: 'Slot Freed', detail: { dagId } }), `queue ${dagId}`);
}

export async function subjectOfRun(tx: Transaction, dag: DagNode, { partition }: RunRecord): Promise<Subject | null> {
  return partition && loadPartition(tx, addressOfStored(dag, partition));
}

/** A partition whose run or mark takes in all that it has now. */
export function upToDate(subject: Subject, hadAllInputs: boolean): Subject {
  const { dag, name, partition } = subject;
  const edges = [...dag.edges, ...dag.references].map(({ fingerprint }) => fingerprint);
  return changed(subject, {
    ranRevision: partition.revision,
    hasNewerInputs: false,
    hasLostInputs: false,
    hasNewerPast: false,
    taint: null,
    withdrawal: null,
    request: null,
    hold: null,
    patience: null,
    claimedBy: null,
    basis: { edges, codeVersion: dag.spec.codeVersion },
    hadAllInputs,
    ...nameIn(name),
  });
}

export async function startRun(
  tx: Transaction,
  dag: DagNode,
  queued: RunRecord,
  subject: Subject | null,
  before: RunRecord['state'] | null,
): Promise<void> {
  const { engine } = tx;
  const { runId } = queued;
  // A rerun keeps the tasks, the window and the inputs that its finished tasks had.
  const isFresh = queued.kept.length === 0 && !queued.span;
  const plan = isFresh ? { plan: dag.plan, taskIds: dag.plan.tasks.map(({ id }) => id) } : {};
  let run: RunRecord = { ...queued, ...plan, state: 'running', startedAt: engine.clock.now() };
  if (subject && isFresh) run = await takeInputs(tx, subject, run);
  else if (subject) {
    savePartition(tx, changed(subject, { active: { runId, started: true }, withdrawal: null }));
    if (subject.partition.taint) run = withTaintedPart(run, run.partition);
    if (run.span) run = { ...run, isGathering: true };
  } else if (isFresh && dag.references.length > 0) run = await takeLatest(tx, dag, run);
  saveRun(tx, run, before);
  await takeSlot(tx, run);
  if (!run.isGathering) startExecution(tx, run);
  else if (!run.backfill) doNext(tx, { kind: 'rejoin', dagId: dag.id, runId });
  else if (before === 'queued') {
    const detail = { backfillId: run.backfill.id };
    tx.afterCommit(() => engine.dispatch(engine, { type: 'Backfill Ready', detail }));
  }
}

export function startExecution(tx: Transaction, run: RunRecord): void {
  const { engine } = tx;
  const { dagId, runId } = run;
  tx.afterCommit(() => {
    const fields = { cause: run.cause };
    engine.log({ level: 'info', event: 'run-started', message: 'Run started.', fields, ...aboutRun(run) });
    return tryNow(engine, () => engine.executor.start(executionOf(run)), { dagId, runId });
  });
}

/** Fixes what the run reads, and saves its partition. */
export async function takeInputs(tx: Transaction, given: Subject, run: RunRecord): Promise<RunRecord> {
  const { dag, name, parsed } = given;
  const { hasAllInputs } = verdictOn(tx.engine, given);
  const taken = await takeReferences(tx, given);
  const { counts, revision, hasNewerPast, taint: repairs } = taken.subject.partition;
  const active = { runId: run.runId, started: true };
  let subject = changed(upToDate(taken.subject, hasAllInputs), { active });
  if (hasNewerPast) subject = await passOn(tx, subject, { backfill: run.backfill });
  const previous =
    parsed && isPartitioned(dag) && dag.spec.dependsOnPast ? await neighbourOf(tx, dag, parsed, -1) : null;
  if (previous) tx.guard(ofDag(dag.id).partitions.at(previous.name.id));
  // Only a person's request gets this far with a withdrawn input.
  const taint = withdrawnInput(counts) ?? taken.taint ?? previous?.partition.taint ?? previous?.partition.withdrawal;
  savePartition(tx, taint ? await withTaint(tx, subject, taint) : subject);
  const partial = !hasAllInputs || taken.isPartial || counts.some(({ partialInputs }) => partialInputs > 0);
  const ds = name === run.partition || !parsed ? run.ds : dateOf(dag, name);
  return {
    ...run,
    partition: name,
    ds,
    revision,
    partial,
    isTainted: taint ? true : undefined,
    repairs: repairs ?? undefined,
  };
}
