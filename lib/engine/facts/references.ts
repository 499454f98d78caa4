// Which partition `latest` or `asOf` gives a run.

import type { PartitionedDag } from '../../define/graph.js';
import { followsTogether, inputsOf } from '../../define/links.js';
import { goesBySegment, type ReferenceNode } from '../../define/references.js';
import type { PartitionName } from '../../partitions/partitioning.js';
import { isOfToday } from '../model/coverage.js';
import type { Choice } from '../model/facts.js';
import { hasRun, isBusy, type Partition } from '../model/partition.js';
import { hasData, type Input, type Version } from '../model/version.js';
import type { Engine } from '../ports.js';
import { ofAsset, ofDag, type Ref } from '../store/layout.js';
import { type Entry, read, walk } from '../store/read.js';
import type { Transaction } from '../store/transaction.js';
import type { Address } from './address.js';

/** The commit fails if one of the assets gets a version meanwhile, since its event might not find this partition yet. */
export async function loadChoices(tx: Transaction, { dag, name }: Address): Promise<Choice[]> {
  const heads = followsTogether(dag.spec) && ofDag(dag.id).heads;
  if (heads) await tx.get(heads);
  const guarded = <Value>(ref: Ref<Value>): Promise<Value | undefined> => {
    tx.guard(heads || ref);
    return tx.get(ref);
  };
  const byEvent = async (asset: string): Promise<Choice> => {
    const version = await guarded(ofAsset(asset).unkeyed);
    return { asset, how: 'event', chosen: version?.version ? { ...version, asset } : undefined };
  };
  const byReference = async (reference: ReferenceNode): Promise<Choice> => {
    const head = await guarded(ofAsset(reference.asset).head);
    const chosen = await chooseVersion(tx.engine, reference, name);
    return { asset: reference.asset, how: reference.kind, chosen, lastEvent: dag.partitioning ? undefined : head };
  };
  const isOnEvents = dag.spec.schedule.kind === 'asset' && dag.references.length === 0;
  return Promise.all(isOnEvents ? inputsOf(dag.spec).map(byEvent) : dag.references.map(byReference));
}

async function chooseVersion(
  engine: Engine,
  reference: ReferenceNode,
  name: PartitionName,
): Promise<Input | undefined> {
  const { asset, kind, from } = reference;
  const keyed = from.timeline ? await newestWindow(engine, reference, name) : await lastPublished(engine, asset);
  const stored =
    kind === 'latest' && !(keyed && from.timeline) ? await read(engine, ofAsset(asset).unkeyed) : undefined;
  const unkeyed = stored?.version && !stored.isForgotten && (!keyed || hasData(stored)) ? stored : undefined;
  const chosen = unkeyed && String(unkeyed.position) > (keyed?.position ?? '') ? unkeyed : keyed;
  return chosen && { ...chosen, asset };
}

function canBeChosen({ from }: ReferenceNode, version: Version): boolean {
  return hasData(version) && !version.isForgotten && isOfToday(from, version);
}

/** Whether a partition of the asset is among those that the consumer's chooses from. */
function isCandidate(reference: ReferenceNode, source: PartitionName, name: PartitionName): boolean {
  if (name.id === '') return true;
  if (goesBySegment(reference) && source.segment !== name.segment) return false;
  return reference.kind === 'latest' || Number(source.start) <= Number(name.start);
}

function pageSizeFor({ from }: ReferenceNode): number {
  return 4 * (from.segments?.length ?? 25);
}

async function newestWindow(
  engine: Engine,
  reference: ReferenceNode,
  name: PartitionName,
): Promise<Version | undefined> {
  const { asset, kind, from } = reference;
  const last = kind === 'asOf' ? (name.start ?? Infinity) : Infinity;
  const range = { ...from.idRange({ first: -Infinity, last }), reverse: true, limit: pageSizeFor(reference) };
  for await (const { value } of walk(engine, ofAsset(asset).partitions, range))
    if (canBeChosen(reference, value) && isCandidate(reference, value, name)) return value;
  return undefined;
}

async function lastPublished(engine: Engine, asset: string): Promise<Version | undefined> {
  const { partitions, order } = ofAsset(asset);
  for await (const { value: id } of walk(engine, order, { reverse: true, limit: 4 })) {
    const version = await read(engine, partitions.at(id));
    if (version && hasData(version) && !version.isForgotten) return version;
  }
  return undefined;
}

/** The partitions of a consumer that have run or are asked to, and for which no closer snapshot than this one exists. */
export async function* readersAsOf(
  engine: Engine,
  { id: dagId, partitioning }: PartitionedDag,
  reference: ReferenceNode,
  source: PartitionName,
  after?: string,
): AsyncGenerator<Entry<Partition>> {
  if (source.start === null) return;
  let last = Infinity;
  const later = { after: source.id, limit: pageSizeFor(reference) };
  for await (const { value } of walk(engine, ofAsset(reference.asset).partitions, later)) {
    if (!canBeChosen(reference, value) || value.segment !== source.segment) continue;
    last = Number(value.start) - 1;
    break;
  }
  const range = { ...partitioning.idRange({ first: source.start, last }), after };
  for await (const entry of walk(engine, ofDag(dagId).partitions, range)) {
    const parsed = (hasRun(entry.value) || isBusy(entry.value)) && partitioning.parseId(entry.sk);
    const name = parsed && partitioning.nameOf(parsed);
    if (name && Number(name.start) <= last && isCandidate(reference, source, name)) yield entry;
  }
}
