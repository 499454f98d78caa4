// What a partition's builds read, and what its outlets have become.

import type { DagNode } from '../../define/graph.js';
import { outletsOf } from '../../define/links.js';
import { ownEntry } from '../model/facts.js';
import type { Partition } from '../model/partition.js';
import type { BuildRef, Input } from '../model/version.js';
import { buildAt, hasRecord, readBuild } from '../store/builds.js';
import { assetPartitionOf, dueWorkOf } from '../store/layout.js';
import type { BuildRecord } from '../store/records.js';
import type { Transaction } from '../store/transaction.js';
import { buildOf } from './address.js';

export async function readLastBuild(
  tx: Transaction,
  dagId: string,
  { id, last }: Partition,
): Promise<BuildRecord | undefined> {
  return last ? readBuild((ref) => tx.peek(ref), buildOf(dagId, id, last)) : undefined;
}

/** With `isGuarded`, the commit fails if one of them changes meanwhile. */
export async function readOutlets(tx: Transaction, { spec }: DagNode, id: string, isGuarded = false): Promise<Input[]> {
  const versions = outletsOf(spec).map(async (asset) => {
    const ref = assetPartitionOf(asset, id);
    if (isGuarded) tx.guard(ref);
    const version = await (isGuarded ? tx.get(ref) : tx.peek(ref));
    return version ? { ...version, asset } : [];
  });
  return (await Promise.all(versions)).flat();
}

/** The id of the outbox with the last build's version of an outlet, while that has yet to be delivered. */
export async function undeliveredOutbox(
  tx: Transaction,
  dagId: string,
  partition: Partition | undefined,
  asset: string,
): Promise<string | undefined> {
  const workId = ownEntry(partition?.last?.outboxes, asset);
  return workId && (await tx.get(dueWorkOf(dagId).at(workId))) ? workId : undefined;
}

/** The commit fails if the build is withdrawn meanwhile, since that would not find what this commit stands on it. */
export async function guardedBuild(tx: Transaction, build: BuildRef): Promise<BuildRecord | undefined> {
  if (!hasRecord(build)) return undefined;
  tx.guard(buildAt(build));
  return tx.get(buildAt(build));
}
