// A DAG without partitions reads all of an asset in `after`, and its lineage shows only the newest partition. So this
// asks the producers, and the DAGs that still owe them a change, whether any of their partitions is at work.

import { mapInParallel, unique } from '../../common/collections.js';
import { diamondOf } from '../../define/diamonds.js';
import type { DagNode } from '../../define/graph.js';
import { isOnePartition } from '../../define/links.js';
import { type Hold, isParked } from '../model/holds.js';
import { isBusy, type Partition } from '../model/partition.js';
import type { PartitionState } from '../model/views.js';
import { dueWorkOf, ofDag, partitionAt } from '../store/layout.js';
import { type Entry, type Range, readEntries } from '../store/read.js';
import type { RunRecord } from '../store/records.js';
import { lastPartition } from '../store/runs.js';
import type { Transaction } from '../store/transaction.js';
import { waitOfRequests } from './root-hold.js';

/** Of each listing. A reader that misses a change on its way runs again when that arrives. */
const MOST_READ = 25;

export async function findAtWork(tx: Transaction, dag: DagNode): Promise<Hold[]> {
  const { graph } = tx.engine;
  if (!dag.spec.after || !isOnePartition(dag.spec)) return [];
  const producers = dag.spec.after.flatMap((asset) => graph.asset(asset).producers);
  const upstream = unique([...(diamondOf(graph, dag)?.dags ?? []), ...producers]).map((id) => graph.dag(id));
  const partitioned = upstream.filter(({ partitioning }) => partitioning);
  return (await mapInParallel(partitioned, (each) => firstAtWork(tx, each))).flat();
}

/** The runs that are open, and the newest partitions in trouble within the range. */
export async function readUnsettled(
  tx: Transaction,
  dagId: string,
  { range, mostRuns = MOST_READ }: { range?: Range; mostRuns?: number },
): Promise<{ runs: RunRecord[]; troubles: Entry<PartitionState>[] }> {
  const { slots, queue, runs, troubles } = ofDag(dagId);
  const [running, queued, held] = await Promise.all([
    tx.peek(slots),
    readEntries(tx.engine, queue, {}, mostRuns),
    readEntries(tx.engine, troubles, { ...range, reverse: true }, MOST_READ),
  ]);
  const runIds = [...(running?.running ?? []).map(({ runId }) => runId), ...queued.map(({ value }) => value)];
  const open = await Promise.all(runIds.slice(0, mostRuns).map((runId) => tx.peek(runs.at(runId))));
  return { runs: open.filter((run) => run !== undefined), troubles: held };
}

async function firstAtWork(tx: Transaction, { id: dagId }: DagNode): Promise<Hold[]> {
  const { engine } = tx;
  const { runs, troubles } = await readUnsettled(tx, dagId, { mostRuns: 1 });
  const ids = [
    ...runs.map((run) => lastPartition(run).id),
    ...troubles.flatMap(({ sk, value }) => (value === 'failed' ? [] : sk)),
  ];
  const stored = await Promise.all(ids.map((id) => tx.peek(partitionAt(dagId, id))));
  const busy = stored.find((partition) => partition && isAtWork(partition));
  const partition = busy && (await tx.get(partitionAt(dagId, busy.id)));
  if (partition && isAtWork(partition)) {
    const { id, key, active, outcome } = partition;
    const isBroken = outcome === 'failed' || undefined;
    return [{ kind: 'upstream', dagId, id, key, state: 'busy', runId: active?.runId, isBroken }];
  }
  for (const { sk: workId, value } of await readEntries(engine, dueWorkOf(dagId), {}, MOST_READ))
    if (value.work.kind === 'outbox' && (await tx.get(dueWorkOf(dagId).at(workId))))
      return [{ kind: 'event', asset: value.work.asset, owner: dagId, workId }];
  return [];
}

function isAtWork(partition: Partition): boolean {
  return isBusy(partition) && !isParked(waitOfRequests(partition));
}
