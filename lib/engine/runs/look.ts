// The only way in: load a partition's facts, decide, and commit the outcome.

import type { DagNode, Edge } from '../../define/graph.js';
import { isOnePartition } from '../../define/links.js';
import type { Address } from '../facts/address.js';
import { type LoadOptions, loadFacts, weigh } from '../facts/load.js';
import { neighbourOf } from '../facts/neighbours.js';
import { preloadProducers } from '../facts/reloads.js';
import { listsItsSources } from '../facts/sources.js';
import { countsEveryEvent } from '../facts/stamps.js';
import { hasNewInputs, type Verdict } from '../model/decide.js';
import { type Facts, isBehindPrevious } from '../model/facts.js';
import { fillMembers, readinessOf } from '../model/input-counts.js';
import { isLeftOut } from '../model/left-out.js';
import {
  type BackfillTag,
  hasRun,
  isBusy,
  isSameKind,
  type Partition,
  type Request,
  visitedBy,
} from '../model/partition.js';
import { BACKFILLS, chunkKey, ofStage, partitionAt, placeOf, routeAt, WAITERS, WHOLE } from '../store/layout.js';
import type { Prompt, RunRecord, TodoEntry } from '../store/records.js';
import type { Transaction } from '../store/transaction.js';
import { doLater } from '../work/due-work.js';
import { withdrawIfFound } from './builds.js';
import { stampIn } from './deployment.js';
import { newRun } from './new-run.js';
import { savePartition, withPartition } from './save-partition.js';
import { canStartAtOnce } from './slots.js';
import { submitRun } from './start-run.js';

/** A look goes on to the next partition in the same commit until that names this many records. */
const ROOM_FOR_NEXT = 30;

export interface LookOptions extends Prompt, LoadOptions {
  /** The caller has changed the partition's generation, for this backfill or for none. */
  readonly passesOn?: Pick<Prompt, 'backfill' | 'leavesOut'>;
  /** The caller goes on to the next partition itself. */
  readonly leavesNext?: boolean;
}

export interface Looked {
  readonly facts: Facts;
  readonly verdict: Verdict;
  /** The run that the prompt's request got. */
  readonly run: RunRecord | null;
}

/** `null` if the look was put off, because the partition's count shows that it still lacks inputs. */
export async function look(tx: Transaction, address: Address, given: LookOptions = {}): Promise<Looked | null> {
  const { dag, name } = address;
  const options = withinReach(dag, given);
  const { source, waiter, shared, isCovered } = options;
  const [stored, stamp] = await Promise.all([tx.get(partitionAt(dag.id, name.id)), stampIn(tx, dag)]);
  if (waiter) tx.delete(WAITERS.at(waiter));
  if (source && dag.edges.some((edge) => edge.asset === source.asset && !listsItsSources(edge)))
    tx.put(routeAt(dag.id, name.id, source), { asset: source.asset, id: source.id });
  const counted = stored && countOnly(stored, address, stamp, options);
  if (counted) {
    tx.put(partitionAt(dag.id, name.id), claimed(tx, dag, counted, options));
    return null;
  }
  const mayStart =
    options.request &&
    !options.backfill &&
    !stored?.active &&
    (stored || !dag.edges.some(({ mapping }) => mapping.wait));
  // What a start reads goes out with the inputs, which shortens the hand-over.
  const ahead = mayStart && Promise.all([preloadProducers(tx, address), !stored?.last && canStartAtOnce(tx, dag)]);
  let [facts] = await Promise.all([loadFacts(tx, address, { shared, isCovered }), ahead]);
  const [asked, partition] = await takeIn(tx, facts, options);
  const generation = generationAfter(facts, options);
  const passesOn =
    generation === partition.generation
      ? options.passesOn
      : { backfill: options.backfill ?? null, leavesOut: options.leavesOut };
  facts = await withPartition(tx, facts, { ...partition, generation });
  const looked = await conclude(tx, facts, asked, stamp);
  const saved = await tx.get(partitionAt(dag.id, name.id));
  const isFreed = saved && !isBusy(saved) && saved.cache?.progress !== stored?.cache?.progress;
  if (dag.spec.dependsOnPast && (passesOn || isFreed) && !options.leavesNext)
    await lookAtNext(tx, address, passesOn ? { request: { cause: 'previous' }, ...passesOn } : {}, options.isPassedOn);
  return looked;
}

/** A DAG that is left out hears of the change as it would from a backfill without `downstream`. Any other passes the list on. */
function withinReach(dag: DagNode, options: LookOptions): LookOptions {
  const { request, leavesOut } = options;
  if (!leavesOut) return options;
  if (isLeftOut(dag, leavesOut)) return { ...options, backfill: { id: '', downstream: false } };
  return { ...options, request: request && { ...request, leavesOut } };
}

/** Under `dependsOnPast`, a change that reaches a partition from elsewhere also puts the later ones behind. */
function generationAfter(facts: Facts, { renewedBy, request }: Prompt): string | undefined {
  const { dag, partition } = facts;
  if (renewedBy !== undefined && dag.spec.dependsOnPast) return renewedBy;
  return request?.cause === 'previous' && isBehindPrevious(facts) ? `${partition.last?.id}+` : partition.generation;
}

/** The partition with one more input counted, if that is all that a look would change. */
function countOnly(stored: Partition, { dag, parsed }: Address, stamp: string, { source }: Prompt): Partition | null {
  const { cache } = stored;
  const isCurrent = cache?.stamp === stamp && countsEveryEvent(stamp) && cache.state === 'waiting';
  if (!source || !parsed || !isCurrent || !cache.counts || isBusy(stored) || stored.isPastDeadline) return null;
  const counts = cache.counts.map((count, index) =>
    count.asset === source.asset
      ? fillMembers({ ...count, hasInputs: true }, dag.edges[index] as Edge, parsed, source.memberIds)
      : count,
  );
  return readinessOf(dag, counts) === 'waiting' ? { ...stored, cache: { ...cache, counts } } : null;
}

/** A backfill's events start nothing: the backfill claims what they reach, and visits that in its own order. */
async function takeIn(tx: Transaction, facts: Facts, prompt: Prompt): Promise<[Request | undefined, Partition]> {
  const { dag, differences } = facts;
  const { request, backfill } = prompt;
  // A withdrawal leaves a request that no event made, which only this repair would have set going.
  const isOwn = (each: Request): boolean =>
    backfill?.downstream !== false || each.cause !== 'asset' || each.event !== null;
  const partition = { ...facts.partition, requests: facts.partition.requests.filter(isOwn) };
  if (request?.cause === 'backfill') return visitedBy(partition, request);
  if (!backfill) return [request, partition];
  if (request?.cause === 'asset' && (await isRepeatedEvent(tx, backfill, dag))) return [undefined, partition];
  // A DAG without partitions keeps its request, and runs once when the backfill has ended, unless that visits it.
  if (!dag.partitioning) return [backfill.downstream ? request : undefined, claimed(tx, dag, partition, prompt)];
  const isReached =
    !hasRun(partition) ||
    isBusy(partition) ||
    hasNewInputs(facts) ||
    differences.lost.length > 0 ||
    isBehindPrevious(facts);
  return [undefined, isReached ? claimed(tx, dag, partition, prompt) : partition];
}

/** A backfill comes to a DAG only once all its events have, so one that comes later must not list a partition again. */
async function isRepeatedEvent(tx: Transaction, { id, downstream }: BackfillTag, dag: DagNode): Promise<boolean> {
  const backfill = downstream ? await tx.get(BACKFILLS.at(id)) : undefined;
  return backfill?.stages.slice(0, backfill.stage + 1).some(({ dagId }) => dagId === dag.id) === true;
}

function claimed(tx: Transaction, dag: DagNode, partition: Partition, { backfill, request }: Prompt): Partition {
  if (!backfill?.downstream) return partition;
  // Each later partition is listed as the one before it ends.
  if (request?.cause !== 'previous' && isBackfillable(dag))
    addTodo(tx, backfill.id, dag.id, { id: partition.id || WHOLE });
  return { ...partition, claimedBy: backfill.id };
}

export function isBackfillable({ partitioning, spec }: DagNode): boolean {
  return partitioning !== null || isOnePartition(spec);
}

export function addTodo(tx: Transaction, backfillId: string, dagId: string, entry: TodoEntry): void {
  tx.put(ofStage(backfillId, dagId).todo.at(placeOf(tx.engine.graph, dagId, entry.id)), [entry]);
}

/** Starts a run for the first request that calls for one, or else keeps the requests that wait. */
async function conclude(tx: Transaction, given: Facts, asked: Request | undefined, stamp: string): Promise<Looked> {
  const { facts, verdict } = await weigh(tx, given, asked);
  const { answers, waitRounds } = verdict;
  await withdrawIfFound(tx, facts);
  const runs = answers.filter(({ action }) => action === 'run').map(({ request }) => request);
  // A backfill's run does what the others ask for too, and only that run has the backfill's options.
  const isDriven = asked && runs.includes(asked) && (asked.cause === 'manual' || asked.cause === 'backfill');
  const chosen = isDriven ? asked : runs.toSorted((a, b) => rankOf(a) - rankOf(b))[0];
  const waiting = answers.flatMap(({ request, action, holds }) => {
    // The others stand until the run starts, in case it never does.
    if (request !== asked || request.cause !== 'backfill')
      return action === 'wait' || (action === 'run' && request !== chosen) ? request : [];
    const isLeft = action === 'wait' && holds.length > 0 && !facts.partition.active;
    return isLeft ? ({ ...request, reprocess: 'all', isDetached: true } as const) : [];
  });
  const requests = waiting.filter((request, index) => waiting.findIndex((each) => isSameKind(each, request)) === index);
  const kept = await withPartition(tx, facts, {
    ...facts.partition,
    requests,
    waitRounds: requests.length > 0 ? waitRounds : undefined,
    heldSince:
      facts.dag.spec.after && (chosen || requests.length > 0)
        ? (facts.partition.heldSince ?? facts.upstream?.readAt)
        : undefined,
  });
  if (!chosen) {
    await savePartition(tx, kept, stamp);
    return { facts, verdict, run: null };
  }
  const run = { ...newRun(tx.engine, facts.dag, facts.name, chosen), approvedBy: facts.partition.approval?.by };
  await submitRun(tx, facts.dag, run, kept, null);
  return { facts, verdict, run: chosen === asked ? run : null };
}

/** A trigger was promised its run's id. A request that leaves DAGs out gives way to one that does not. */
function rankOf({ cause, leavesOut }: Request): number {
  return cause === 'manual' ? 0 : cause === 'backfill' ? 1 : leavesOut ? 3 : 2;
}

/** Under `dependsOnPast`, a change to one partition is a change to the next. */
async function lookAtNext(tx: Transaction, address: Address, prompt: Prompt, mayDefer = false): Promise<void> {
  const next = await neighbourOf(tx, address, 1);
  if (!next) return;
  const { dag, name, stored } = next;
  // It may be starting just now, on what this commit replaces.
  tx.guard(partitionAt(dag.id, name.id));
  if (!stored || !(hasRun(stored) || isBusy(stored))) return;
  const { backfill } = prompt;
  const place =
    backfill?.downstream &&
    !mayDefer &&
    ofStage(backfill.id, dag.id).todo.at(chunkKey(placeOf(tx.engine.graph, dag.id, name.id)));
  // An entry of its own would come before a planned list that begins with it, which would then run it again.
  if (backfill && place && !(await tx.get(place))) addTodo(tx, backfill.id, dag.id, { id: name.id, isLater: true });
  if (mayDefer && tx.size > ROOM_FOR_NEXT)
    doLater(tx, { kind: 'look', dagId: dag.id, id: name.id, ...prompt, isPassedOn: true });
  else await look(tx, next, { ...prompt, isPassedOn: true });
}
