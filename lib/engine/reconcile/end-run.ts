import { compareText } from '../../common/text.js';
import type { DagNode } from '../../define/graph.js';
import { queueEntryOf, releaseSlot } from '../admission/slots.js';
import type { Partition } from '../model/partition.js';
import type { Engine } from '../ports.js';
import { ofDag } from '../store/layout.js';
import { readAll, readEntries } from '../store/read.js';
import type { RunRecord } from '../store/records.js';
import { aboutRun, isOpen, saveRun } from '../store/runs.js';
import { asPart } from '../store/spans.js';
import { Prerequisite, type Transaction, writeInBatches } from '../store/transaction.js';
import { notify } from '../work/notices.js';
import { addOutboxes } from '../work/outbox.js';
import { ownWithdrawal } from './loaders/own-withdrawal.js';
import { changed, type Subject } from './loaders/subject.js';
import { passOn } from './pass-on.js';
import { savePartition } from './save-partition.js';
import { admitRun, conclude, lookAtQueue, subjectOfRun } from './start-run.js';
import { withdrawOutlets } from './taint.js';

export interface Ending {
  readonly state: 'success' | 'failed' | 'cancelled';
  readonly error: string | null;
  /** `null` withdraws a queued run, and leaves its partition as it was. `built` is `partial` where inputs were lacking. */
  readonly outcome: Partition['outcome'];
  readonly failedTasks?: readonly string[];
  /** The outlets that it skipped, if it told their consumers to go on without them. */
  readonly passedOver?: readonly string[];
  /** The outlets that this launch of a successful run gave no new version. */
  readonly unpublished?: readonly string[];
}

export const CANCELLED: Ending = { state: 'cancelled', error: null, outcome: 'failed' };

/** The runs that one transaction has ended, by the backfill that waits for them. */
const endedRuns: WeakMap<Transaction, Map<string, string[]>> = new WeakMap();

/** Ends a queued or running run, frees its slot and its key, and lets whatever waited for them go on. */
export async function endRun(tx: Transaction, dag: DagNode, run: RunRecord, ending: Ending): Promise<void> {
  const { engine } = tx;
  const { dagId, runId } = run;
  const { state, error, outcome, failedTasks = [] } = ending;
  if (await hasOpenParts(engine, run)) throw new Prerequisite(() => endParts(engine, dag, run, ending));
  const [subject] = await Promise.all([subjectOfRun(tx, dag, run), run.state === 'running' && releaseSlot(tx, run)]);
  if (run.state === 'queued') tx.delete(queueEntryOf(run));
  saveRun(
    tx,
    {
      ...run,
      outboxes: publishSkipped(tx, asPart(run), ending),
      isGathering: undefined,
      state,
      error,
      endedAt: engine.clock.now(),
      isWithdrawn: outcome === null || undefined,
    },
    run.state,
  );
  const message = `Run ended: ${state}.`;
  tx.afterCommit(() =>
    engine.log({ level: 'info', event: 'run-closed', message, fields: { state }, ...aboutRun(run) }),
  );
  if (subject?.partition.active?.runId === runId)
    await releaseKey(tx, await withOutcome(tx, subject, asPart(run), ending));
  else if (subject) savePartition(tx, changed(subject, { next: subject.partition.next.filter((id) => id !== runId) }));
  const about = {
    dagId,
    runId,
    partitionKey: (run.span?.first ?? run.partition)?.key ?? null,
    ...(run.backfill && { backfillId: run.backfill.id }),
  };
  if (state === 'failed') notify(tx, { type: 'Run Failed', detail: { ...about, failedTasks, error: error ?? '' } });
  if (state === 'cancelled' && outcome !== null) notify(tx, { type: 'Run Cancelled', detail: about });
  lookAtQueue(tx, dag);
  for (const backfillId of [...(run.backfill ? [run.backfill.id] : []), ...(run.awaitedBy ?? [])])
    wakeBackfill(tx, backfillId, runId);
}

async function hasOpenParts(engine: Engine, { dagId, runId, span }: RunRecord): Promise<boolean> {
  return !!span && (await readEntries(engine, ofDag(dagId).parts(runId), { after: span.endedUpTo }, 1)).length > 0;
}

/** A page at a time. The run stays open until the last, so whoever closes it next goes on from there. */
async function endParts(
  engine: Engine,
  dag: DagNode,
  { runId, launch, span }: RunRecord,
  ending: Ending,
): Promise<void> {
  const { runs, parts } = ofDag(dag.id);
  await writeInBatches(engine, await readAll(engine, parts(runId), { after: span?.endedUpTo }), async (tx, part) => {
    const { id } = part.partition;
    const run = await tx.get(runs.at(runId));
    if (!run?.span || !isOpen(run) || run.launch !== launch || compareText(id, run.span.endedUpTo ?? '') <= 0) return;
    tx.put(runs.at(runId), { ...run, span: { ...run.span, endedUpTo: id } });
    if ((await tx.get(ofDag(dag.id).partitions.at(id)))?.active?.runId !== runId) return;
    const own = asPart(run, part);
    publishSkipped(tx, own, ending);
    await releaseKey(tx, await withOutcome(tx, (await subjectOfRun(tx, dag, own)) as Subject, own, ending));
  });
}

function publishSkipped(tx: Transaction, run: RunRecord, { passedOver }: Ending): RunRecord['outboxes'] {
  const { dagId, runId, backfill, partition, isTainted } = run;
  const common = { dagId, runId, backfill, partial: false, skipped: true, metadata: {}, partitions: [partition] };
  return passedOver && !isTainted
    ? addOutboxes(
        tx,
        passedOver.map((asset) => ({ asset, ...common })),
      )
    : undefined;
}

async function withOutcome(
  tx: Transaction,
  subject: Subject,
  run: RunRecord,
  { outcome, passedOver, unpublished = [] }: Ending,
): Promise<Subject> {
  if (outcome === null) return changed(subject, { active: null });
  const { built, basis, request, taint } = subject.partition;
  const isBuilt = outcome === 'built' || outcome === 'partial';
  const ended = changed(subject, {
    active: null,
    outcome: isBuilt ? (run.partial ? 'partial' : 'built') : outcome,
    marked: false,
    basis: basis && { edges: basis.edges, codeVersion: run.hasMixedCode ? 'several at once' : run.plan?.codeVersion },
    letsContinue: passedOver !== undefined,
    built: isBuilt ? { runId: run.runId, revision: run.revision ?? 0 } : built,
    // Cancelling a run that had not started also cancels the request that it stood for.
    request: run.state === 'queued' ? null : request,
  });
  // A task may have published in the moment between the making of the first withdrawal and its commit.
  if (taint && run.isTainted) withdrawOutlets(tx, subject.dag, subject.partition, taint);
  // Its start took the run for the repair of whatever was withdrawn.
  const withdrawal = isBuilt && unpublished.length > 0 && (await ownWithdrawal(tx, unpublished, subject.name.id));
  if (withdrawal) return passOn(tx, changed(ended, { withdrawal }), { taint: withdrawal });
  const isFollowedInRun = run.span && run.span.last.id !== run.partition?.id;
  return outcome === 'failed' || isFollowedInRun ? ended : passOn(tx, ended, { backfill: run.backfill });
}

async function releaseKey(tx: Transaction, subject: Subject): Promise<void> {
  const { dag, parsed, partition } = subject;
  const [nextId, ...later] = partition.next;
  const next = nextId && (await tx.get(ofDag(dag.id).runs.at(nextId)));
  if (next) await admitRun(tx, dag, next, changed(subject, { next: later }), 'queued');
  else await conclude(tx, parsed ? subject : changed(subject, { request: null }));
}

/** The backfill's own list of active runs is the due work here: the sweeper goes through that. */
function wakeBackfill(tx: Transaction, backfillId: string, runId: string): void {
  const { engine } = tx;
  const byBackfill = endedRuns.get(tx) ?? new Map<string, string[]>();
  const runIds = byBackfill.get(backfillId) ?? [];
  endedRuns.set(tx, byBackfill.set(backfillId, runIds));
  runIds.push(runId);
  const wake = (): Promise<void> => engine.dispatch(engine, { type: 'Backfill Ready', detail: { backfillId, runIds } });
  tx.afterCommit(wake, `backfill ${backfillId}`);
}
