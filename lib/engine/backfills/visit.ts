// A backfill only requests a partition, and notes the answer. It has no rule of its own for what is ready.

import { required } from '../../common/collections.js';
import type { Graph, PartitionedDag } from '../../define/graph.js';
import type { Address } from '../facts/address.js';
import { neighbourOf } from '../facts/neighbours.js';
import { rootOf } from '../facts/root-hold.js';
import { isSelected, readSelection } from '../facts/selection.js';
import { mapStored } from '../facts/targets.js';
import type { Answer } from '../model/decide.js';
import { awaitsPerson, type Hold } from '../model/holds.js';
import type { BackfillRequest, Partition } from '../model/partition.js';
import { isSettled } from '../model/standing.js';
import { describeHold, describeWithdrawnInput } from '../model/words.js';
import { type Looked, look } from '../runs/look.js';
import { joinRun } from '../runs/spans.js';
import { isProblem } from '../store/backfills.js';
import { ofDag, ofStage, partitionAt, placeOf, routeAt } from '../store/layout.js';
import type { BackfillNote, BackfillRecord, RunRecord, SourceRef } from '../store/records.js';
import { type Transaction, writeInBatches } from '../store/transaction.js';
import { rejectUnmapped } from '../work/rejections.js';
import { topicOf, topics, waitFor } from '../work/waiters.js';
import { leftOutBy } from './left-out.js';
import { counted, noted } from './progress.js';
import type { Visit } from './todo-list.js';

/**
 * Returns the backfill for the caller to save, or `null` if it has to come back once something under way has ended.
 * Given a run, the partition joins that or is left for another visit.
 */
export async function visit(
  tx: Transaction,
  backfill: BackfillRecord,
  address: Address,
  { id, isPlanned, isLater, reprocess: asked }: Visit,
  gathering?: RunRecord,
): Promise<BackfillRecord | null> {
  const { dag, name } = address;
  const note = await tx.get(ofStage(backfill.id, dag.id).notes.at(id));
  const isRetry = note !== undefined && isProblem(note);
  if (isRetry && note.pass === backfill.pass) return backfill;
  const isRoot = asked !== undefined || (dag.id === backfill.dagId && !backfill.upstream && !isLater);
  const stored = await tx.get(partitionAt(dag.id, name.id));
  // One without a record is in a rebuild because its time was built as other partitions, which may be rebuilt by now.
  const isCovered = backfill.reprocess === 'stale' && dag.schedule !== null && !stored;
  // What failed and has been mended by hand is not done again, even under `all`.
  const reprocess = isRetry && !note.entry ? 'failed' : (asked ?? backfill.reprocess);
  const request: BackfillRequest = {
    cause: 'backfill',
    backfill: { id: backfill.id, downstream: backfill.downstream },
    reprocess: isRoot ? reprocess : backfill.reprocess === 'stale' ? 'stale' : 'changed',
    isRetry: note?.state === 'failed',
    leavesOut: leftOutBy(tx.engine.graph, backfill),
    by: backfill.requestedBy,
    params: dag.id === backfill.dagId ? backfill.params : undefined,
  };
  if (gathering)
    return (await joinRun(tx, gathering, address, request, isCovered)) ? noted(tx, backfill, dag.id, id, null) : null;
  if (await waitsForItsTurn(tx, backfill, address, stored)) return null;
  const looked = required(await look(tx, address, { request, isCovered }), 'an answer');
  const { facts, verdict, run } = looked;
  const { action, holds, needsOwnRun } = verdict.answers.at(-1) as Answer;
  const { active, next } = facts.partition;
  // It is held, and cannot be left a request while another run has the key.
  if (action === 'wait' && needsOwnRun && active)
    return waitFor(tx, topics.run(tx.engine.graph, dag.id, active.runId), { backfillId: backfill.id }).then(() => null);
  const runId = run?.runId ?? (action === 'wait' && active ? (next.at(-1) ?? active.runId) : undefined);
  if (runId !== undefined) {
    // Another's run is about to do the work, so the backfill waits for that one.
    if (!run) await waitFor(tx, topics.run(tx.engine.graph, dag.id, runId), { backfillId: backfill.id });
    const cleared = await noted(tx, backfill, dag.id, id, null);
    if (backfill.active.some((each) => each.runId === runId)) return cleared;
    return { ...cleared, active: [...backfill.active, { dagId: dag.id, runId, isGathering: run?.isGathering }] };
  }
  const [hold] = action === 'wait' ? holds : [];
  if (hold && (await waitsForHold(tx, backfill, hold))) return null;
  const outcome = noteFor(
    backfill,
    looked,
    hold,
    { isRoot, isPlanned: isPlanned || isRetry, isRetry },
    tx.engine.graph,
  );
  // The plan has counted those that wait in the first DAG.
  if (outcome?.state === 'waiting' && isLater && backfill.stage === 0) return backfill;
  const after = await noted(tx, backfill, dag.id, id, outcome && { key: address.name.key, ...outcome });
  return isRetry && !outcome ? counted(after, dag.id, 'success', 1) : after;
}

/** What a partition needs depends on how a run of the one before it ends, or a run of its own with other partitions. */
async function waitsForItsTurn(
  tx: Transaction,
  backfill: BackfillRecord,
  address: Address,
  stored: Partition | undefined,
): Promise<boolean> {
  const { dag } = address;
  const own = stored?.active && (await tx.get(ofDag(dag.id).runs.at(stored.active.runId)));
  const previous = dag.spec.dependsOnPast ? (await neighbourOf(tx, address, -1))?.stored : undefined;
  const busy = own && (own.partitions.length > 1 || own.isGathering) ? stored : previous?.active && previous;
  return (
    !!busy && waitsForHold(tx, backfill, { kind: 'previous', dagId: dag.id, id: busy.id, key: busy.key, state: 'busy' })
  );
}

/** False if the hold will not end by itself. */
async function waitsForHold(tx: Transaction, backfill: BackfillRecord, hold: Hold): Promise<boolean> {
  const { id: backfillId, pass, active } = backfill;
  const note =
    hold.kind === 'previous' && hold.state === 'busy'
      ? await tx.get(ofStage(backfillId, hold.dagId).notes.at(hold.id))
      : undefined;
  if (note?.pass === pass && note.state === 'blocked') return false;
  const root = await rootOf(tx, hold);
  if (!root.isMoving || active.some(({ runId }) => runId === root.active?.runId)) return root.isMoving;
  for (const each of [hold, root.hold]) await waitFor(tx, topicOf(tx.engine.graph, each), { backfillId });
  return true;
}

/** `null` if it has no need of a run. */
function noteFor(
  { dagId: rootId, stages }: BackfillRecord,
  { facts: { dag }, verdict: { state, readiness, reasons, answers } }: Looked,
  hold: Hold | undefined,
  { isRoot, isPlanned, isRetry }: Record<'isRoot' | 'isPlanned' | 'isRetry', boolean>,
  graph: Graph,
): Pick<BackfillNote, 'state' | 'reason'> | null {
  const blocked = (reason?: string): ReturnType<typeof noteFor> =>
    isPlanned ? { state: 'blocked', reason } : { state: 'waiting' };
  if (hold && awaitsPerson(dag, hold)) return { state: 'waiting' };
  if (hold) return blocked(describeHold(hold));
  if (readiness.withdrawal) return blocked(describeWithdrawnInput(readiness.withdrawal));
  if (state === 'failed' && isRoot) return { state: 'failed' };
  if (answers.at(-1)?.action === 'unneeded' && (readiness.isReady || isSettled(state)) && state !== 'failed')
    return isPlanned && !isRetry && dag.id !== rootId && rootId !== null ? { state: 'unchanged' } : null;
  const failure = reasons.find((reason) => reason.kind === 'mapping-failed');
  if (failure) return { state: 'failed', reason: failure.reason };
  const producers = dag.edges.flatMap(({ asset }) => graph.asset(asset).producers);
  if (stages.some((stage) => stage.failed + stage.blocked > 0 && producers.includes(stage.dagId))) return blocked();
  const fingerprint = stages.find(({ dagId }) => dagId === dag.id)?.fingerprint ?? dag.fingerprint;
  if (fingerprint === dag.fingerprint) return { state: 'waiting' };
  return blocked('A deploy changed its inputs after the backfill was planned, and it lacks some.');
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
  const { input, mapped } = (await mapStored(engine, dag.id, unmapped)) ?? {};
  if (input && mapped?.kind === 'failed') {
    await rejectUnmapped(engine, dag.id, input, mapped.reason);
    return noted(tx, backfill, dag.id, id, {
      key: input.key,
      state: 'failed',
      reason: mapped.reason,
      entry: { id, unmapped },
    });
  }
  // After a deploy, the range may no longer be readable.
  const isAsPlanned = backfill.stages[backfill.stage]?.fingerprint === dag.fingerprint;
  const range = isAsPlanned && dag.partitioning.timeline && dag.id === backfill.dagId ? backfill : null;
  const selection = readSelection(dag, { from: range?.from ?? undefined, to: range?.to ?? undefined });
  // The plan is in the other list, so a partition that is in both is visited once.
  const list = ofStage(backfill.id, dag.id)[backfill.stage === 0 ? 'expected' : 'todo'];
  // There may be more than one commit takes, and listing them twice does no harm.
  await writeInBatches(engine, mapped?.kind === 'routes' ? mapped.targets : [], (batch, { target }) => {
    const entry = {
      id: dag.partitioning.idOf(target),
      isLater: !isSelected(dag.partitioning, target, selection) || undefined,
    };
    batch.put(routeAt(dag.id, entry.id, unmapped), unmapped);
    batch.put(list.at(placeOf(engine.graph, dag.id, entry.id)), [entry]);
  });
  return noted(tx, backfill, dag.id, id, null);
}
