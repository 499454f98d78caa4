// Finds the inputs whose data is not what their version says: a run is rewriting it, or broke off while doing so.

import { append, mapInParallel } from '../../common/collections.js';
import type { DagNode } from '../../define/graph.js';
import type { ParsedKey } from '../../partitions/partitioning.js';
import { ownEntry } from '../model/facts.js';
import type { Hold, PartitionHold } from '../model/holds.js';
import { blankPartition, type Partition } from '../model/partition.js';
import { type Input, UNKEYED } from '../model/version.js';
import { assetPartitionOf, ofDag } from '../store/layout.js';
import type { Transaction } from '../store/transaction.js';
import type { Address } from './address.js';
import { undeliveredOutbox } from './own-records.js';
import { readPartitions } from './read-members.js';
import { listsItsSources } from './sources.js';

/** An input, with the partition of a DAG that publishes it. */
export interface Produced {
  readonly input: Input;
  readonly dag: DagNode;
  readonly partition: Partition;
}

/** Keys that a task named have no partition of their own, and are left out. */
export async function readProducers(tx: Transaction, inputs: readonly Input[]): Promise<Produced[]> {
  const { graph } = tx.engine;
  const byProducer = new Map<string, Input[]>();
  for (const input of inputs) for (const id of graph.asset(input.asset).producers) append(byProducer, id, input);
  const lists = await mapInParallel([...byProducer], async ([dagId, own]): Promise<Produced[]> => {
    const dag = graph.dag(dagId);
    const stored = await readPartitions(
      tx,
      dag,
      own.map(({ id }) => id),
    );
    return own.flatMap((input) => {
      const partition = stored.get(input.id) ?? (input.id === '' && !dag.partitioning && blankPartition(UNKEYED));
      return partition ? { input, dag, partition } : [];
    });
  });
  return lists.flat();
}

/** Reads the producers of a partition's members before it is known which of those have a version. */
export async function preloadProducers(tx: Transaction, { dag, parsed }: Address): Promise<void> {
  const { graph } = tx.engine;
  const reads = (parsed ? dag.edges.filter(listsItsSources) : []).flatMap(({ asset, mapping }) =>
    graph.asset(asset).producers.map((dagId) => {
      const ids = mapping
        .members(parsed as ParsedKey)
        .flatMap(({ source }) => (source ? mapping.from.idOf(source) : []));
      return readPartitions(tx, graph.dag(dagId), ids);
    }),
  );
  await Promise.all(reads);
}

export function holdOn(
  { dag, partition }: Produced,
  kind: PartitionHold['kind'],
  state: PartitionHold['state'],
): PartitionHold {
  return { kind, dagId: dag.id, id: partition.id, key: partition.key, state, runId: partition.active?.runId };
}

export async function findReloads(tx: Transaction, produced: readonly Produced[]): Promise<Hold[]> {
  return (await mapInParallel(produced, (each) => reloadOf(tx, each, produced))).flat();
}

async function reloadOf(tx: Transaction, produced: Produced, all: readonly Produced[]): Promise<Hold[]> {
  const { input, dag, partition } = produced;
  const { asset, outboxId } = input;
  const isAtomic = dag.spec.tasks.every(({ outlets, onFailure }) => onFailure === 'keep' || !outlets.includes(asset));
  const isBroken = (!isAtomic && ownEntry(partition.brokeOff, asset) > outboxId) || undefined;
  const run = await runInProgress(tx, produced);
  // A run passes a partition over only as it ends, so a skip is older than any run in progress.
  if (run && (run.since > outboxId || input.skipped)) {
    // Even an atomic task owes its outlet once the same run has published another of the inputs.
    const owes = !isAtomic || all.some((each) => each.partition === partition && each.input.outboxId > run.since);
    if (owes) return [{ ...holdOn(produced, 'reload', 'busy'), runId: run.runId, isBroken }];
  }
  const pending = ownEntry(partition.last?.outboxes, asset);
  if (pending > outboxId) {
    const isUndelivered = await undeliveredOutbox(tx, dag.id, partition, asset);
    // If the version has come since the inputs were read, waiting for its outbox starts the transaction over.
    if (isUndelivered || (await tx.peek(assetPartitionOf(asset, input.id)))?.outboxId !== outboxId)
      return [{ kind: 'event', asset, owner: dag.id, workId: pending }];
  }
  return isBroken ? [{ ...holdOn(produced, 'reload', 'failed'), runId: undefined, isBroken }] : [];
}

async function runInProgress(
  tx: Transaction,
  { dag, partition }: Produced,
): Promise<{ runId: string; since: string } | null> {
  const { id, active, last } = partition;
  if (id !== '') return active?.started && last ? { runId: active.runId, since: last.since } : null;
  const newest = (await tx.peek(ofDag(dag.id).slots))?.running.at(-1);
  const run = newest && (await tx.get(ofDag(dag.id).runs.at(newest.runId)));
  return run?.state === 'running' ? { runId: run.runId, since: run.since ?? '' } : null;
}
