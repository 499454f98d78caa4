// Finds what a DAG lists in `after` and cannot count on yet.

import { mapInParallel } from '../../common/collections.js';
import type { DagNode } from '../../define/graph.js';
import { inputsOf, isOnePartition } from '../../define/links.js';
import { needsBuild } from '../model/decide.js';
import type { Facts } from '../model/facts.js';
import type { Hold, PartitionHold } from '../model/holds.js';
import { isBusy, type Partition } from '../model/partition.js';
import { hasData, UNKEYED, withdrawalOf } from '../model/version.js';
import { assetPartitionOf, ofAsset, ofDag, partitionAt } from '../store/layout.js';
import { readEntries } from '../store/read.js';
import type { Transaction } from '../store/transaction.js';
import { wholeOf } from './address.js';
import { inspecting, loadFacts } from './load.js';
import { undeliveredOutbox } from './own-records.js';

/** Of one producer's partitions in trouble. Gaps are among them, and hold nothing. */
const TROUBLES_READ = 1_000;

export async function findUnready(tx: Transaction, { dag, partition }: Facts): Promise<Hold[]> {
  const { graph } = tx.engine;
  const producersOf = (asset: string): DagNode[] => graph.asset(asset).producers.map((id) => graph.dag(id));
  const seen = new Set<DagNode>();
  /** A change may still be on its way through the tables that this one is built from. */
  const ofTables = async (asset: string): Promise<Hold[]> => {
    const tables = producersOf(asset).filter((each) => isOnePartition(each.spec) && seen.size < seen.add(each).size);
    const lists = await mapInParallel(tables, async (table) => {
      const own = await holdOfTable(tx, table, asset, partition.heldSince);
      return own ?? (await mapInParallel(inputsOf(table.spec), ofTables)).flat();
    });
    return lists.flat();
  };
  const lists = await mapInParallel(dag.spec.after ?? [], async (asset) => {
    const producers = producersOf(asset);
    if (producers.some(({ spec }) => isOnePartition(spec))) return ofTables(asset);
    const broken = await mapInParallel(producers, (producer) => brokenPartition(tx, producer, asset));
    return broken.flat().length > 0 ? broken.flat() : lackOfVersion(tx, asset);
  });
  return lists.flat();
}

/** `null` if it has caught up with its own inputs. */
async function holdOfTable(
  tx: Transaction,
  table: DagNode,
  asset: string,
  heldSince: string | undefined,
): Promise<Hold[] | null> {
  const stored = await tx.get(partitionAt(table.id, ''));
  const held = (state: PartitionHold['state']): Hold[] => [holdOn(table, stored ?? UNKEYED, state)];
  if (stored && heldSince && wasBuiltSince(table, stored, heldSince)) return [];
  if (stored && isBusy(stored)) return held('busy');
  const facts = await inspecting(tx.engine, (aside) => loadFacts(aside, wholeOf(table)));
  if (needsBuild(facts)) return held(stored?.outcome ? 'behind' : 'unbuilt');
  if (stored?.outcome === 'failed') return held('failed');
  const workId = await undeliveredOutbox(tx, table.id, stored, asset);
  if (workId) return [{ kind: 'event', asset, owner: table.id, workId }];
  return facts.outlets.some((outlet) => outlet.asset === asset && withdrawalOf(outlet)) ? held('withdrawn') : null;
}

/** Under steady input a table is never at rest, so a build that began during the wait is enough. */
function wasBuiltSince({ spec }: DagNode, { outcome, built, last, active }: Partition, since: string): boolean {
  return (
    active !== null && outcome === 'built' && (built?.runId ?? '') > since && last?.codeVersion === spec.codeVersion
  );
}

/** A reader of the whole asset reads every partition, so one that failed or is withdrawn holds it. */
async function brokenPartition(tx: Transaction, producer: DagNode, asset: string): Promise<Hold[]> {
  const troubles = producer.partitioning
    ? await readEntries(tx.engine, ofDag(producer.id).troubles, { reverse: true }, TROUBLES_READ)
    : [];
  for (const { sk: id } of troubles.filter(({ value }) => value === 'failed' || value === 'stale')) {
    const stored = await tx.get(partitionAt(producer.id, id));
    if (stored?.outcome === 'failed') return [holdOn(producer, stored, 'failed')];
    if (stored && withdrawalOf(await tx.peek(assetPartitionOf(asset, id))))
      return [holdOn(producer, stored, 'withdrawn')];
  }
  return [];
}

async function lackOfVersion(tx: Transaction, asset: string): Promise<Hold[]> {
  const { head, unkeyed, partitions } = ofAsset(asset);
  await tx.get(head);
  const [whole, [keyed]] = await Promise.all([tx.peek(unkeyed), readEntries(tx.engine, partitions, {}, 1)]);
  const withdrawal = withdrawalOf(whole);
  if (keyed || (whole && hasData(whole) && !withdrawal)) return [];
  tx.guard(head);
  return [{ kind: 'reference', asset, how: 'latest', key: '', withdrawal }];
}

function holdOn(dag: DagNode, { id, key }: Pick<Partition, 'id' | 'key'>, state: PartitionHold['state']): Hold {
  return { kind: 'after', dagId: dag.id, id, key, state };
}
