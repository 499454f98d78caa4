// The engine works with today's ids. They turn into the stored ones as a record is written, and back as it is read.
// A new field or key that holds the id of a DAG or an asset must be listed here.

import type { Graph } from '../../define/graph.js';
import type { Ids, Rename } from '../../define/renames.js';
import type { ItemKey } from '../ports.js';

type Kind = 'dagIds' | 'assetIds';

const IN_PARTITION_KEYS: readonly (readonly [Kind, RegExp])[] = [
  ['dagIds', /(?<=^(?:dag|cache|history#dag)#)[^#]+/],
  ['dagIds', /(?<=^backfill#[^#]+#)[^#]+(?=#)/],
  ['assetIds', /(?<=^(?:asset|history#asset|dag#[^#]+#named)#)[^#]+/],
];

/** By the partition key that they are under. */
const IN_SORT_KEYS: readonly (readonly [RegExp, Kind, RegExp])[] = [
  [/^(?:shared#alerts|asset#[^#]+#receipts|backfill#[^#]+#ranges)$/, 'dagIds', /^[^#]+/],
  [/^shared#(?:waiters|run-events)$/, 'dagIds', /(?<=^[^#]+#)[^#]+/],
  [/^pool#[^#]+#queue$/, 'dagIds', /[^#]+(?=#[^#]+#\d+$)/],
  [/^dag#[^#]+#inputs#/, 'assetIds', /(?<=^~)[^#]+/],
];

/** Fields that hold an id, or a list of them. */
const ID_FIELDS: ReadonlyMap<string, Kind> = new Map([
  ...['dagId', 'dagIds', 'owner', 'behind', 'except'].map((name) => [name, 'dagIds'] as const),
  ...['asset', 'outlets'].map((name) => [name, 'assetIds'] as const),
]);
const BY_ASSET: ReadonlySet<string> = new Set(['changes', 'brokeOff', 'outboxes']);
const USERS_OWN: ReadonlySet<string> = new Set(['metadata', 'params', 'result', 'job', 'fields', 'payload', 'value']);

export function keyWithIds(graph: Graph, which: keyof Ids, { pk, sk }: ItemKey): ItemKey {
  if (!graph.hasRenames) return { pk, sk };
  const [, kind, place] = IN_SORT_KEYS.find(([under]) => under.test(pk)) ?? [];
  return {
    pk: IN_PARTITION_KEYS.reduce((key, [each, pattern]) => key.replace(pattern, graph[each][which]), pk),
    sk: kind && place ? sk.replace(place, graph[kind][which]) : sk,
  };
}

export function withIds<Value>(graph: Graph, which: keyof Ids, value: Value): Value {
  const visit = (each: unknown, rename?: Rename): unknown => {
    if (typeof each === 'string') return rename?.(each) ?? each;
    if (Array.isArray(each)) return each.map((element) => visit(element, rename));
    if (typeof each !== 'object' || each === null) return each;
    return Object.fromEntries(Object.entries(each).map(([name, field]) => [name, visitField(name, field)]));
  };
  const visitField = (name: string, field: unknown): unknown => {
    if (USERS_OWN.has(name)) return field;
    if (BY_ASSET.has(name) && field?.constructor === Object)
      return Object.fromEntries(Object.entries(field).map(([asset, each]) => [graph.assetIds[which](asset), each]));
    const kind = ID_FIELDS.get(name);
    return visit(field, kind && graph[kind][which]);
  };
  return graph.hasRenames ? (visit(value) as Value) : value;
}
