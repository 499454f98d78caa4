// A backfill only requests a partition, and notes the answer. It has no rule of its own for what is ready.
import { unique } from '../../common/collections.js';
import type { PartitionedDag } from '../../define/graph.js';
import type { ParsedKey } from '../../partitions/partitioning.js';
import type { Verdict } from '../model/decide.js';
import type { Hold } from '../model/holds.js';
import { withdrawnInput } from '../model/input-counts.js';
import type { Request } from '../model/partition.js';
import { describeHold, describeWithdrawnInput } from '../model/words.js';
import { loadPartition } from '../reconcile/load.js';
import { holdOfPrevious, neighbourOf } from '../reconcile/loaders/neighbours.js';
import { rootOf } from '../reconcile/loaders/root-hold.js';
import { addressOf, changed, type Subject } from '../reconcile/loaders/subject.js';
import { mapSource } from '../reconcile/loaders/targets.js';
import { joinRun } from '../reconcile/spans.js';
import { answer, conclude, standInFor } from '../reconcile/start-run.js';
import { waitFor } from '../reconcile/wait.js';
import { indexPrefix, ofAsset, ofDag, ofStage } from '../store/layout.js';
import { read, readAll, withPrefix } from '../store/read.js';
import type { BackfillNote, BackfillRecord, RunRecord, SourceRef } from '../store/records.js';
import { type Transaction, writeInBatches } from '../store/transaction.js';
import { occasionOf, reject } from '../work/rejections.js';
import type { Visit } from './agenda.js';
import { addTodo, counted, isProblem, noted } from './progress.js';
import { hintItems } from './start.js';

/**
 * Returns the backfill for the caller to save, or `null` if it has to come back once something under way has ended.
 * Given a run, the partition joins that or is left for another visit.
 */
export async function visit(
  tx: Transaction,
  backfill: BackfillRecord,
  dag: PartitionedDag,
  parsed: ParsedKey,
  { id, hasHints, hints: listed = [], isPlanned, isLater }: Visit,
  gathering?: RunRecord,
): Promise<BackfillRecord | null> {
  const { engine } = tx;
  const records = ofStage(backfill.id, dag.id);
  const note = await tx.get(records.notes.at(id));
  const isRetry = note !== undefined && isProblem(note);
  if (isRetry && note.pass === backfill.pass) return backfill;
  const isRoot = dag.id === backfill.dagId && !isLater;
  const stored = hasHints || isRetry ? await readAll(engine, records.hints, withPrefix(indexPrefix(id))) : [];
  const hints = [...listed, ...stored.flat()];
  const loaded = await loadPartition(tx, addressOf(dag, parsed), { hints, afresh: isRoot || hints.length > 0 });
  // One without a record is in a rebuild because its time was built as other partitions, which may be rebuilt by now.
  const isCovered = backfill.reprocess === 'stale' && dag.schedule !== null && loaded.partition.savedState === null;
  const subject = isCovered ? { ...loaded, isCovered } : loaded;
  // Whether it needs a run depends on how the one before it ends.
  const previous = dag.spec.dependsOnPast && !gathering ? await neighbourOf(tx, dag, parsed, -1) : null;
  const order = previous?.partition.active && (await holdOfPrevious(tx, dag, previous));
  if (order && (await awaitHold(tx, backfill, order))) return conclude(tx, subject).then(() => null);
  // What failed and has been mended by hand is not done again, even under `all`.
  const reprocess = isRetry && !note.entry ? 'failed' : backfill.reprocess;
  const request: Request = {
    cause: 'backfill',
    backfill: { id: backfill.id, downstream: backfill.downstream },
    reprocess: isRoot ? reprocess : backfill.reprocess === 'stale' ? 'stale' : 'changed',
    isRetry: note?.state === 'failed',
    params: dag.id === backfill.dagId ? backfill.params : undefined,
  };
  if (gathering) return (await joinRun(tx, gathering, subject, request)) ? noted(tx, backfill, dag.id, id, null) : null;
  // The end of a run is counted for the partition that it began with.
  const carrier = subject.partition.active && (await tx.get(ofDag(dag.id).runs.at(subject.partition.active.runId)));
  if (carrier?.span && carrier.partition?.id !== id) {
    await conclude(tx, subject);
    await awaitHold(tx, backfill, { kind: 'upstream', dagId: dag.id, id, key: subject.name.key, state: 'busy' });
    return null;
  }
  const { run, verdict } = await answer(tx, subject, request);
  const [hold] = verdict.holds;
  if (hold && (await awaitHold(tx, backfill, hold))) return null;
  const runId = run?.runId ?? (verdict.action === 'wait' && !hold ? await awaitRun(tx, backfill, subject) : undefined);
  if (!run) await letGo(tx, backfill, subject, hold ? standInFor(dag) : undefined);
  if (runId !== undefined) {
    const cleared = await noted(tx, backfill, dag.id, id, null);
    const isListed = backfill.active.some((each) => each.runId === runId);
    return isListed
      ? cleared
      : { ...cleared, active: [...backfill.active, { dagId: dag.id, runId, isGathering: run?.isGathering }] };
  }
  const outcome = noteFor(tx, backfill, subject, verdict, { isRoot, isPlanned: isPlanned || isRetry, isRetry });
  // The plan has counted those that wait in the first DAG.
  if (outcome?.state === 'waiting' && isLater && backfill.stage === 0) return backfill;
  const after = await noted(tx, backfill, dag.id, id, outcome && { key: subject.name.key, ...outcome });
  return isRetry && !outcome ? counted(after, dag.id, 'success', 1) : after;
}

/** False if the hold will not end by itself. */
async function awaitHold(tx: Transaction, backfill: BackfillRecord, hold: Hold): Promise<boolean> {
  const { id: backfillId, pass, active } = backfill;
  const note = hold.kind === 'previous' ? await tx.get(ofStage(backfillId, hold.dagId).notes.at(hold.id)) : undefined;
  if (note?.pass === pass && note.state === 'blocked') return false;
  const root = await rootOf(tx, hold);
  if (!root.isMoving || active.some(({ runId }) => runId === root.active?.runId)) return root.isMoving;
  await waitFor(tx, hold, { backfillId });
  if (root.active) await waitFor(tx, root.hold, { backfillId });
  return true;
}

/** The partition no longer waits for the backfill, and its own request is weighed. */
async function letGo(tx: Transaction, { id }: BackfillRecord, address: Subject, request?: Request): Promise<void> {
  if (address.partition.claimedBy !== id && !request) return;
  const subject = await loadPartition(tx, address);
  await conclude(tx, subject.partition.claimedBy === id ? changed(subject, { claimedBy: null }) : subject, request);
}

/** Another's run is about to do the work, so the backfill waits for that one. */
async function awaitRun(
  tx: Transaction,
  { id }: BackfillRecord,
  { dag, partition }: Subject,
): Promise<string | undefined> {
  const runId = partition.next.at(-1) ?? partition.active?.runId;
  const run = runId === undefined ? undefined : await tx.get(ofDag(dag.id).runs.at(runId));
  // The run may have ended since its partition was read.
  tx.guard(ofDag(dag.id).partitions.at(partition.id));
  if (run && run.backfill?.id !== id)
    tx.put(ofDag(dag.id).runs.at(run.runId), { ...run, awaitedBy: unique([...(run.awaitedBy ?? []), id]) });
  return run?.runId;
}

/** `null` if it has no need of a run. */
function noteFor(
  { engine }: Transaction,
  backfill: BackfillRecord,
  { dag, partition }: Subject,
  { state, holds: [hold] }: Verdict,
  { isRoot, isPlanned, isRetry }: Record<'isRoot' | 'isPlanned' | 'isRetry', boolean>,
): Pick<BackfillNote, 'state' | 'reason'> | null {
  const withdrawal = withdrawnInput(partition.counts);
  const reason = hold ? describeHold(hold) : withdrawal && describeWithdrawnInput(withdrawal);
  if (reason) return isPlanned ? { state: 'blocked', reason } : { state: 'waiting' };
  if (state === 'failed' && isRoot) return { state: 'failed' };
  if (state === 'built' || state === 'partial' || (state === 'skipped' && !partition.hasNewerInputs))
    return isPlanned && !isRetry && dag.id !== backfill.dagId && backfill.dagId !== null
      ? { state: 'unchanged' }
      : null;
  if (state === 'stale' && isRoot && backfill.reprocess !== 'all') return null;
  const failure = partition.mappingFailure;
  if (failure) return { state: 'failed', reason: failure.reason };
  const producers = dag.edges.flatMap(({ asset }) => engine.graph.asset(asset).producers);
  const stages = backfill.stages;
  if (isPlanned && stages.some(({ dagId, failed, blocked }) => failed + blocked > 0 && producers.includes(dagId)))
    return { state: 'blocked' };
  const fingerprint = stages.find(({ dagId }) => dagId === dag.id)?.fingerprint;
  if (isPlanned && fingerprint !== undefined && fingerprint !== dag.fingerprint)
    return {
      state: 'blocked',
      reason: 'A deploy changed its inputs after the backfill was planned, and it lacks some.',
    };
  return { state: 'waiting' };
}

/** Maps again an input on which the DAG's mapper failed. Its partitions join the stage if that works now. */
export async function visitUnmapped(
  tx: Transaction,
  backfill: BackfillRecord,
  dag: PartitionedDag,
  id: string,
  unmapped: SourceRef,
): Promise<BackfillRecord> {
  const { engine } = tx;
  const { asset } = unmapped;
  const link = engine.graph.hasAsset(asset)
    ? engine.graph.edgesFrom(asset).find(({ consumer }) => consumer.id === dag.id)
    : undefined;
  const source = link?.edge.mapping.from.parseId(unmapped.id);
  const stored = await read(engine, ofAsset(asset).partitions.at(unmapped.id));
  const mapped = link && source && stored ? await mapSource(link, source) : null;
  if (mapped?.kind === 'failed' && stored) {
    const { reason } = mapped;
    const details = { asset, partitionKey: stored.key, partitionId: stored.id, dagId: dag.id, reason };
    await reject(engine, occasionOf(asset, stored.id, stored.version, dag.id), details, 'alarm');
    return noted(tx, backfill, dag.id, id, { key: stored.key, state: 'failed', reason, entry: { id, unmapped } });
  }
  // There may be more than one commit takes, and listing them twice does no harm.
  await writeInBatches(engine, mapped?.kind === 'routes' ? mapped.targets : [], (batch, { target }) => {
    const targetId = dag.partitioning.idOf(target);
    for (const [ref, hints] of hintItems(backfill.id, dag.id, targetId, [unmapped])) batch.put(ref, hints);
    addTodo(batch, backfill.id, dag.id, { id: targetId, hasHints: true });
  });
  return noted(tx, backfill, dag.id, id, null);
}
