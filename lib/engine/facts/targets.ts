// Follows a key down the graph.

import { append } from '../../common/collections.js';
import { messageOf } from '../../common/errors.js';
import type { Consumer, Edge, Link, PartitionedDag } from '../../define/graph.js';
import { cleanKey } from '../../partitions/key.js';
import { identityOf, type Route, type Routing, route } from '../../partitions/mapping/mapping.js';
import { partitionsNamed } from '../../partitions/mapping/text-keys.js';
import type { ParsedKey, Partitioning } from '../../partitions/partitioning.js';
import type { Input, Version } from '../model/version.js';
import type { Engine } from '../ports.js';
import { ofAsset } from '../store/layout.js';
import { read } from '../store/read.js';
import type { SourceRef } from '../store/records.js';

export interface Target {
  readonly target: ParsedKey;
  /** The members of its window that the source fills. */
  readonly memberIds: readonly string[];
}

export type Mapped =
  { readonly kind: 'routes'; readonly targets: readonly Target[] } | Exclude<Routing, { kind: 'routes' }>;

/** The consumer's partitions that one of the asset's feeds. Code that cannot be loaded is a failure like any other. */
export async function mapSource({ consumer, edge }: Link, source: ParsedKey): Promise<Mapped> {
  try {
    if (edge.usesFunction) await edge.prepare();
    const routing = route(edge.mapping, source);
    if (routing.kind !== 'routes') return routing;
    const targets = new Map<string, ParsedKey>();
    const memberIds = new Map<string, string[]>();
    for (const { target, memberId } of inOrder(edge, routing.routes)) {
      // Times alone were tried when the definitions were loaded.
      if (!consumer.partitioning.segments) cleanKey(consumer.partitioning.keyOf(target));
      targets.set(identityOf(target), target);
      append(memberIds, identityOf(target), memberId);
    }
    return {
      kind: 'routes',
      targets: [...targets].map(([id, target]) => ({ target, memberIds: memberIds.get(id) ?? [] })),
    };
  } catch (error) {
    return { kind: 'failed', reason: messageOf(error) };
  }
}

/** `null` for a record that has no version, or an id that today's calendar lacks. */
export async function mapVersion(link: Link, { id, version }: Version): Promise<Mapped | null> {
  const source = version > 0 && link.edge.mapping.from.parseId(id);
  return source ? mapSource(link, source) : null;
}

/** A function may list its keys in any order, and under `dependsOnPast` the earliest has to be looked at first. */
function inOrder({ mapping: { to }, usesFunction }: Edge, routes: readonly Route[]): readonly Route[] {
  return usesFunction && to.timeline ? routes.toSorted((a, b) => to.timeOf(a.target) - to.timeOf(b.target)) : routes;
}

/** A DAG's partition as its outlet knows it. */
export function asSource(own: Partitioning, parsed: ParsedKey, asset: Partitioning): ParsedKey | null {
  if (own === asset) return parsed;
  return (
    (asset.isOpen ? null : asset.parseId(own.idOf(parsed))) ?? partitionsNamed(own.keyOf(parsed), asset)[0] ?? null
  );
}

/** The partitions that a run is known to reach if it publishes its own key. One may be listed more than once. */
export async function dependentsOf(
  engine: Engine,
  dag: PartitionedDag,
  parsed: ParsedKey,
): Promise<{ consumer: Consumer; target: ParsedKey }[]> {
  const lists = engine.graph.dependents(dag).map(async (link) => {
    const source = asSource(dag.partitioning, parsed, link.edge.mapping.from);
    const mapped = source && (await mapSource(link, source));
    return mapped?.kind === 'routes' ? mapped.targets.map(({ target }) => ({ consumer: link.consumer, target })) : [];
  });
  return (await Promise.all(lists)).flat();
}

/** Maps a stored version for one consumer. `null` if that no longer takes it. */
export async function mapStored(
  engine: Engine,
  dagId: string,
  { asset, id }: SourceRef,
): Promise<{ input: Input; mapped: Mapped } | null> {
  const { graph } = engine;
  const link = graph.hasAsset(asset) ? graph.edgesFrom(asset).find(({ consumer }) => consumer.id === dagId) : undefined;
  const source = link?.edge.mapping.from.parseId(id);
  const version = await read(engine, ofAsset(asset).partitions.at(id));
  return link && source && version ? { input: { ...version, asset }, mapped: await mapSource(link, source) } : null;
}
