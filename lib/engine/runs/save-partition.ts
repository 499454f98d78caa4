import { unique, uniqueBy } from '../../common/collections.js';
import type { DagNode } from '../../define/graph.js';
import { followsTogether } from '../../define/links.js';
import { statesOfBackfills } from '../facts/load.js';
import { approvalToken, digestOfInputs, hasApproval } from '../model/approval.js';
import { type Answer, awaitsApproval, decide } from '../model/decide.js';
import { type Choice, type Facts, isStillMixed, outletWithdrawal } from '../model/facts.js';
import { backfillsOver, type Hold, isParked, isPartitionHold } from '../model/holds.js';
import { blankPartition, hasRun, isBusy, isTrouble, type Partition, type PartitionCache } from '../model/partition.js';
import { isSettled } from '../model/standing.js';
import { UNKEYED } from '../model/version.js';
import type { PartitionState } from '../model/views.js';
import { alertOf, ofDag, partitionAt } from '../store/layout.js';
import type { Transaction } from '../store/transaction.js';
import { doLater } from '../work/due-work.js';
import { send } from '../work/messages.js';
import { rejectUnmapped } from '../work/rejections.js';
import { topicOf, topics, waiterAt, waitFor, wakeWaiters } from '../work/waiters.js';
import { stampIn } from './deployment.js';

const PREREQUISITES_AT_ONCE = 5;

/** The same facts for a changed record, whose last build and inputs are as they were. */
export async function withPartition(tx: Transaction, facts: Facts, partition: Partition): Promise<Facts> {
  const unknown = backfillsOver(partition, undefined).filter((id) => !facts.backfills.has(id));
  const more = unknown.length > 0 ? await statesOfBackfills(tx, unknown) : [];
  return { ...facts, partition, backfills: new Map([...facts.backfills, ...more]) };
}

/** Writes the record with its cache, keeps its alert, index entry and waiter entries in step, and wakes its waiters. */
export async function savePartition(tx: Transaction, facts: Facts, stamp?: string): Promise<void> {
  const { dag, name, partition, matches } = facts;
  const ref = partitionAt(dag.id, name.id);
  const stored = await tx.get(ref);
  const isBlank = !partition.last && !isBusy(partition) && !partition.hasAlert && !partition.claimedBy;
  // A look at a partition that has nothing leaves no record.
  if (!stored && isBlank && matches.every(({ inputs }) => inputs.length === 0)) return;
  const { state, answers } = decide({ ...facts, isRecorded: true }, tx.engine.clock.now());
  const hold = partition.active
    ? undefined
    : (answers.find(awaitsApproval) ?? answers.find(({ holds }) => holds.length > 0))?.holds[0];
  const failures = matches.flatMap((match) => match.failures);
  const cache: PartitionCache = {
    stamp: failures.length > 0 ? null : (stamp ?? (await stampIn(tx, dag))),
    state,
    counts: hasRun(partition) || matches.length === 0 ? undefined : matches.map(({ count }) => count),
    progress: progressOf(facts, hold),
  };
  if (hold) await requestPrerequisites(tx, answers);
  const wait = await keepWaiting(tx, facts, hold, stored?.wait?.topics ?? []);
  const hasMoved = cache.progress !== stored?.cache?.progress;
  if (hasMoved) wakeWaiters(tx, topics.partition(tx.engine.graph, dag.id, name.id), stored);
  const closesAlert = partition.hasAlert && isSettled(state);
  if (closesAlert) tx.delete(alertOf(dag.id, name.id));
  if (name.id !== '') indexTrouble(tx, dag, name.id, stored, state);
  // The commit drops the request that met the failure, so the rejection, whose replay asks again, is stored first.
  for (const { input, reason } of failures) await rejectUnmapped(tx.engine, dag.id, input, reason);
  tx.put(ref, {
    ...partition,
    ...(!hasRun(partition) && name),
    last: lastOnceCaughtUp(facts),
    approval: hold?.kind === 'approval' ? askForApproval(tx, facts) : partition.approval,
    hasAlert: (partition.hasAlert && !closesAlert) || undefined,
    isAwaited: hasMoved ? undefined : stored?.isAwaited,
    wait,
    cache,
  });
}

function lastOnceCaughtUp(facts: Facts): Partition['last'] {
  const { last, active } = facts.partition;
  if (!last?.mixedUnder || active || isStillMixed(facts)) return last;
  // A reload that has ended without a write is over, and a later write is no part of it.
  const metReloadAt = facts.differences.changed.length > 0 ? last.metReloadAt : undefined;
  return { ...last, mixedUnder: undefined, metReloadAt };
}

/** A notice goes out once for each set of inputs. */
function askForApproval(tx: Transaction, facts: Facts): Partition['approval'] {
  const detail = { dagId: facts.dag.id, partitionKey: facts.name.key, token: approvalToken(facts) };
  if (!hasApproval(facts, 'asked')) send(tx, { type: 'Approval Needed', detail });
  return { state: 'asked', inputs: digestOfInputs(facts) };
}

/** The request is stored on the producer at once, so that whoever follows the wait finds it under way. */
async function requestPrerequisites(tx: Transaction, answers: readonly Answer[]): Promise<void> {
  const held = answers.flatMap(({ action, holds }) => (action === 'wait' ? holds.filter(isPartitionHold) : []));
  const lacking = held.filter(({ kind, state }) => kind === 'after' && (state === 'unbuilt' || state === 'behind'));
  const request = { cause: 'needed', leavesOut: answers[0]?.request.leavesOut } as const;
  for (const dagId of unique(lacking.map((hold) => hold.dagId)).slice(0, PREREQUISITES_AT_ONCE)) {
    const stored = (await tx.get(partitionAt(dagId, ''))) ?? blankPartition(UNKEYED);
    if (isBusy(stored)) continue;
    tx.put(partitionAt(dagId, ''), { ...stored, requests: [request], cache: undefined });
    doLater(tx, { kind: 'look', dagId, id: '' });
  }
}

function indexTrouble(
  tx: Transaction,
  dag: DagNode,
  id: string,
  stored: Partition | undefined,
  state: PartitionState,
): void {
  const ref = ofDag(dag.id).troubles.at(id);
  const before = stored?.cache?.state;
  if (state === before) return;
  if (isTrouble(state)) tx.put(ref, state);
  else if (isTrouble(before) || (stored && !before)) tx.delete(ref);
}

function progressOf({ partition, differences, outlets }: Facts, hold: Hold | undefined): string {
  const { outcome, last, active, claimedBy, generation } = partition;
  const isWithdrawn = Boolean(differences.withdrawal ?? outletWithdrawal(partition, outlets));
  const brokeOff = Object.values(partition.brokeOff ?? {});
  // A run that only moves from the queue to its slot lets nobody go on, so it is no progress.
  const ended = active ? active.runId : last?.id;
  return [
    outcome,
    isBusy(partition),
    ended,
    isParked(hold) && hold?.kind,
    claimedBy,
    generation,
    isWithdrawn,
    ...brokeOff,
  ].join();
}

async function keepWaiting(
  tx: Transaction,
  facts: Facts,
  hold: Hold | undefined,
  before: readonly string[],
): Promise<Partition['wait']> {
  const { dag, name, partition, references, differences, upstream } = facts;
  const waiter = { dagId: dag.id, id: name.id };
  const [lagging] = (partition.last?.mixedUnder && !partition.active && upstream?.lagging) || [];
  const holds = [hold ?? [], lagging ?? []].flat();
  // A change to the partition before it, a closer snapshot or an event finds this partition by itself. A deploy does not.
  const isFound = (each: Hold): boolean =>
    each.kind === 'previous' || (each.kind === 'reference' && each.how !== 'latest');
  const lacks = (asset: string): boolean => {
    const kept = differences.kept.find((read) => read.asset === asset);
    // Adopted history has read some version, even if none was on record.
    return hasRun(partition) && (kept ? kept.partial : !partition.last?.adoptionId || differences.withdrawal !== null);
  };
  // Whatever it waits for, a newer version may make that beside the point.
  const isUnmet = ({ asset, how }: Choice): boolean =>
    how === 'latest' &&
    name.id !== '' &&
    (holds.some((each) => each.kind !== 'backfill' && !isFound(each)) || lacks(asset));
  const isTogether = followsTogether(dag.spec);
  const all = [
    ...holds.map((each) => (isFound(each) ? topics.deploy : topicOf(tx.engine.graph, each))),
    ...references
      .filter(isUnmet)
      .map(({ asset }) => (isTogether ? topics.inputs(tx.engine.graph, dag.id) : topics.asset(tx.engine.graph, asset))),
  ];
  const wanted = uniqueBy(all, ({ id }) => id);
  for (const id of before) if (!wanted.some((topic) => topic.id === id)) tx.delete(waiterAt(id, waiter));
  for (const topic of wanted) await waitFor(tx, topic, waiter);
  return wanted.length > 0 ? { topics: wanted.map(({ id }) => id), hold } : undefined;
}
