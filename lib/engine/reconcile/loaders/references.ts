// Which partition `latest` or `asOf` gives a run, and whether the one that a run read still stands.
import type { DagNode, PartitionedDag } from '../../../define/graph.js';
import { goesBySegment, type ReferenceNode } from '../../../define/references.js';
import type { PartitionName } from '../../../partitions/partitioning.js';
import { hasRun, type Partition } from '../../model/partition.js';
import type { Withdrawal } from '../../model/views.js';
import type { Engine } from '../../ports.js';
import { assetPartitionOf, ofAsset, ofDag } from '../../store/layout.js';
import { type Entry, read, readEntries, walk } from '../../store/read.js';
import type { AssetPartitionRecord, InputRecord } from '../../store/records.js';
import { isFromOlderCalendar } from './coverage.js';
import { type Input, inputAt, taintFrom, toInput } from './input-records.js';

/** `name` is `null` for a run without a key. The choice may be withdrawn: nothing older is taken in its place. */
export async function chooseVersion(
  engine: Engine,
  reference: ReferenceNode,
  name: PartitionName | null,
): Promise<Input | undefined> {
  const { asset, kind, from } = reference;
  const keyed = from.timeline ? await newestWindow(engine, reference, name) : await lastPublished(engine, asset);
  const chosen = keyed ?? (kind === 'latest' ? await read(engine, ofAsset(asset).unkeyed) : undefined);
  return chosen?.version ? toInput(asset, chosen, chosen) : undefined;
}

/** Whether a partition of the asset is among those that the consumer's chooses from. */
export function isCandidate(reference: ReferenceNode, source: PartitionName, name: PartitionName | null): boolean {
  if (name === null) return true;
  if (goesBySegment(reference) && source.segment !== name.segment) return false;
  return reference.kind === 'latest' || Number(source.start) <= Number(name.start);
}

export function hasData({ version, skipped }: AssetPartitionRecord): boolean {
  return version > 0 && !skipped;
}

async function newestWindow(
  engine: Engine,
  reference: ReferenceNode,
  name: PartitionName | null,
): Promise<AssetPartitionRecord | undefined> {
  const { asset, kind, from } = reference;
  const last = kind === 'asOf' ? Number(name?.start) : Infinity;
  const range = {
    ...from.idRange({ first: -Infinity, last }),
    reverse: true,
    limit: 4 * (from.segments?.length ?? 25),
  };
  for await (const { value } of walk(engine, ofAsset(asset).partitions, range))
    if (hasData(value) && isCandidate(reference, value, name)) return value;
  return undefined;
}

async function lastPublished(engine: Engine, asset: string): Promise<AssetPartitionRecord | undefined> {
  const { partitions, events } = ofAsset(asset);
  if ((await readEntries(engine, partitions, {}, 1)).length === 0) return undefined;
  for await (const { value: event } of walk(engine, events, { reverse: true, limit: 4 })) {
    const stored = !event.withdrawn && (await read(engine, assetPartitionOf(asset, event.partitionId ?? '')));
    if (stored && hasData(stored)) return stored;
  }
  // Its events have expired.
  let last: AssetPartitionRecord | undefined;
  for await (const { value } of walk(engine, partitions))
    if (hasData(value) && value.outboxId > (last?.outboxId ?? '')) last = value;
  return last;
}

/** The stored partitions of a consumer for which no closer snapshot than this one exists. */
export async function* readersAsOf(
  engine: Engine,
  { id: dagId, partitioning }: PartitionedDag,
  reference: ReferenceNode,
  source: PartitionName,
  after?: string,
): AsyncGenerator<Entry<Partition>> {
  if (source.start === null) return;
  let last = Infinity;
  const later = { after: source.id, limit: 4 * (reference.from.segments?.length ?? 25) };
  for await (const { value } of walk(engine, ofAsset(reference.asset).partitions, later)) {
    if (!hasData(value) || value.segment !== source.segment) continue;
    // One of an older calendar may be passed over until the end of the window that it now lies in.
    const calendar = isFromOlderCalendar(reference.from, value) ? reference.from.timeline?.calendar : undefined;
    last = (calendar ? calendar.next(calendar.floor(Number(value.start))) : Number(value.start)) - 1;
    break;
  }
  const range = { ...partitioning.idRange({ first: source.start, last }), after };
  for await (const entry of walk(engine, ofDag(dagId).partitions, range))
    if (Number(entry.value.start) <= last && isCandidate(reference, source, entry.value)) yield entry;
}

export interface FoundReference {
  readonly reference: ReferenceNode;
  /** What its last run or mark read, and what it would read if it ran now, as far as that matters. */
  readonly read: Input | undefined;
  readonly chosen: Input | undefined;
  readonly state: 'same' | 'changed' | 'added';
  readonly taint: Withdrawal | null;
}

export function lookUpReferences(
  engine: Engine,
  { references }: DagNode,
  name: PartitionName,
  partition: Partition,
  records: readonly InputRecord[],
): Promise<FoundReference[]> {
  const lookUp = async (reference: ReferenceNode): Promise<FoundReference> => {
    const { asset, kind, fingerprint } = reference;
    const own = records.filter((record) => record.asset === asset);
    const [taken] = own.flatMap((record) => inputAt(record, partition.ranRevision) ?? []);
    const now = taken && (await read(engine, assetPartitionOf(asset, taken.id)));
    const taint = taintFrom(partition, taken, now);
    const stands = kind === 'latest' && taken !== undefined && !taint;
    const chosen = stands ? taken : await chooseVersion(engine, reference, name);
    const isOther = chosen?.id !== taken?.id || chosen?.version !== taken?.version;
    const isAdded = !taken && !partition.basis?.edges.includes(fingerprint);
    const differs = hasRun(partition) && isOther;
    return { reference, read: taken, chosen, taint, state: differs ? (isAdded ? 'added' : 'changed') : 'same' };
  };
  return Promise.all(references.map(lookUp));
}
