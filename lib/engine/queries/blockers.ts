import { uniqueBy } from '../../common/collections.js';
import { type Edge, isConsumer, isPartitioned } from '../../define/graph.js';
import type { ParsedKey } from '../../partitions/partitioning.js';
import { isPartitionHold } from '../model/holds.js';
import { countOf, lackingEdges } from '../model/input-counts.js';
import type { PartitionOfDag, PartitionState } from '../model/views.js';
import type { Engine } from '../ports.js';
import { readMembers } from '../reconcile/loaders/read-members.js';
import { rootOf } from '../reconcile/loaders/root-hold.js';
import { addressOf, addressOfStored, type Subject, subjectOf, verdictOn } from '../reconcile/loaders/subject.js';
import { ofDag } from '../store/layout.js';
import type { Transaction } from '../store/transaction.js';

/** Bounds the reads of one explanation. */
const MOST_VISITS = 200;

export const CAN_BE_BLOCKED: readonly PartitionState[] = ['missing', 'waiting', 'partial', 'stale'];

/** The failed partitions that one waits for, found through its holds and the inputs that it lacks or cannot trust. */
export async function findBlockers(tx: Transaction, first: Subject): Promise<PartitionOfDag[]> {
  const { engine } = tx;
  const blockers: PartitionOfDag[] = [];
  const queue = [first];
  const seen = new Set<string>();
  for (const subject of queue) {
    for (const cause of [...(await doubtfulInputs(engine, subject)), ...(await awaitedPartitions(tx, subject))]) {
      const { dag, name } = cause;
      if (seen.size === seen.add(`${dag.id}#${name.id}`).size) continue;
      const { state } = verdictOn(engine, cause);
      if (state === 'failed') blockers.push({ dagId: dag.id, key: name.key });
      if (CAN_BE_BLOCKED.includes(state) && queue.length < MOST_VISITS) queue.push(cause);
    }
  }
  return blockers;
}

/** The partitions that published one of these inputs, and whose last run failed. */
export async function findFailedInputs(
  engine: Engine,
  { dag, parsed }: Subject,
  inputs: readonly { readonly id: string; readonly asset: string }[],
): Promise<PartitionOfDag[]> {
  const failedOn = async (edge: Edge): Promise<PartitionOfDag[]> => {
    const ids = new Set(inputs.filter(({ asset }) => asset === edge.asset).map(({ id }) => id));
    const produced = parsed && ids.size > 0 ? await producedInputs(engine, edge, parsed) : [];
    return produced
      .filter(({ name, partition }) => ids.has(name.id) && partition.outcome === 'failed' && !partition.active)
      .map((each) => ({ dagId: each.dag.id, key: each.name.key }));
  };
  return uniqueBy((await Promise.all(dag.edges.map(failedOn))).flat(), ({ dagId, key }) => `${dagId}#${key}`);
}

async function doubtfulInputs(engine: Engine, { dag, parsed, partition }: Subject): Promise<Subject[]> {
  if (!isConsumer(dag) || !parsed) return [];
  const lacking = lackingEdges(dag, partition.counts);
  const isDoubtful = (edge: Edge): boolean => {
    const { partialInputs, withdrawn } = countOf(partition.counts, edge);
    return lacking.includes(edge) || partialInputs > 0 || withdrawn !== undefined;
  };
  const inputs = (
    await Promise.all(dag.edges.filter(isDoubtful).map((edge) => producedInputs(engine, edge, parsed)))
  ).flat();
  // One that is merely stale has published, and keeps nobody waiting.
  return inputs.filter((input) => input.partition.outcome !== 'built' || input.partition.taint !== null);
}

async function awaitedPartitions(tx: Transaction, subject: Subject): Promise<Subject[]> {
  const { request, hold: noted } = subject.partition;
  const known = subject.holds ? verdictOn(tx.engine, subject).holds : request && noted ? [noted] : [];
  const roots = await Promise.all(known.slice(0, MOST_VISITS).map((hold) => rootOf(tx, hold)));
  const subjects = roots.map(async ({ hold }): Promise<Subject[]> => {
    if (!isPartitionHold(hold) || !tx.engine.graph.hasDag(hold.dagId)) return [];
    const stored = await tx.get(ofDag(hold.dagId).partitions.at(hold.id));
    const name = stored ?? { id: hold.id, key: hold.key, start: null, end: null, segment: null };
    return [subjectOf(addressOfStored(tx.engine.graph.dag(hold.dagId), name), stored)];
  });
  return (await Promise.all(subjects)).flat();
}

async function producedInputs(engine: Engine, { asset, mapping }: Edge, target: ParsedKey): Promise<Subject[]> {
  const members = mapping.members(target);
  const producers = engine.graph.asset(asset).producers.map((id) => engine.graph.dag(id));
  const lists = producers.filter(isPartitioned).map(async (dag) => {
    const stored = await readMembers(engine, ofDag(dag.id).partitions, mapping.from, members);
    const records = new Map(stored.map((record) => [record.id, record]));
    return members.flatMap(({ source }) => {
      const id = source && mapping.from.idOf(source);
      const parsed = id && dag.partitioning.parseId(id);
      return parsed ? subjectOf(addressOf(dag, parsed), records.get(id)) : [];
    });
  });
  return (await Promise.all(lists)).flat();
}
