// Counts a partition's inputs, so that deciding whether it is ready reads none of them.
import { memoize } from '../../common/collections.js';
import type { Full } from '../../common/full.js';
import { type DagNode, type Edge, isConsumer } from '../../define/graph.js';
import { holds, unmetAssets } from '../../partitions/condition.js';
import type { ParsedKey } from '../../partitions/partitioning.js';
import type { Withdrawal } from './views.js';

/** The inputs that one partition has of one asset. */
export interface InputCount {
  readonly asset: string;
  readonly inputs: number;
  readonly partialInputs: number;
  /** For a mapper that waits: a base64 bit per member, and how many of them are set. */
  readonly filled: string;
  readonly received: number;
  /** For a mapper that does not wait, 1 while its only inputs are remains of an older calendar that fill no member. */
  readonly expected: number;
  /** Some were built under an older calendar. A new input may take their place, which only a look-up can tell. */
  readonly hasOlder?: true;
  /** How many of them are withdrawn, and why one of them is. */
  readonly withdrawn?: { readonly count: number; readonly cause: Withdrawal };
}

export type Readiness = 'waiting' | 'enough' | 'all';

type Positions = ReadonlyMap<string, number>;

const positionsByEdge: WeakMap<Edge, (target: string) => Positions> = new WeakMap();

function positionsOf(edge: Edge, target: ParsedKey): Positions {
  const list = (json: string): Positions =>
    new Map(edge.mapping.members(JSON.parse(json) as ParsedKey).map(({ memberId }, index) => [memberId, index]));
  const positions = positionsByEdge.get(edge) ?? memoize(list, 16);
  positionsByEdge.set(edge, positions);
  return positions(JSON.stringify(target));
}

export function emptyCount({ asset }: Edge): InputCount {
  return { asset, inputs: 0, partialInputs: 0, filled: '', received: 0, expected: 0 };
}

/** Filling a member twice changes nothing. */
export function fillMembers(count: InputCount, edge: Edge, target: ParsedKey, memberIds: Iterable<string>): InputCount {
  if (!edge.mapping.wait) return count.expected > 0 && [...memberIds].length > 0 ? { ...count, expected: 0 } : count;
  const positions = positionsOf(edge, target);
  const bits = Buffer.alloc(Math.ceil(positions.size / 8));
  bits.write(count.filled, 'base64');
  let { received } = count;
  for (const memberId of memberIds) {
    const index = positions.get(memberId);
    if (index === undefined) continue;
    const byte = bits.readUInt8(index >> 3);
    const bit = 1 << (index & 7);
    if ((byte & bit) === 0) received++;
    bits.writeUInt8(byte | bit, index >> 3);
  }
  return { ...fullCount(count), filled: bits.toString('base64'), received, expected: positions.size };
}

export function fullCount(count: InputCount): Full<InputCount> {
  const { asset, inputs, partialInputs, filled, received, expected, hasOlder, withdrawn } = count;
  return { asset, inputs, partialInputs, filled, received, expected, hasOlder, withdrawn };
}

/** How many members the wait policy asks for. A window with fewer than the minimum needs them all. */
export function neededBy({ mapping }: Edge, { expected }: InputCount): number {
  const minimum = mapping.wait?.minimum ?? expected;
  return minimum < 0 ? Math.max(0, expected + minimum) : Math.min(minimum, expected);
}

export function countOf(counts: readonly InputCount[], edge: Edge): InputCount {
  return counts.find(({ asset }) => asset === edge.asset) ?? emptyCount(edge);
}

function isComplete(counts: readonly InputCount[], asset: string): boolean {
  return counts.some((count) => count.asset === asset && count.inputs > 0 && count.received === count.expected);
}

export function withdrawnInput(counts: readonly InputCount[]): Withdrawal | null {
  return counts.find(({ withdrawn }) => withdrawn)?.withdrawn?.cause ?? null;
}

export function readinessOf(dag: DagNode, counts: readonly InputCount[]): Readiness {
  if (!isConsumer(dag)) return 'all';
  const { condition } = dag.spec.schedule;
  if (holds(condition, (asset) => isComplete(counts, asset))) return 'all';
  const hasEnough = (edge: Edge): boolean => {
    const count = countOf(counts, edge);
    return count.inputs > 0 && count.received >= neededBy(edge, count);
  };
  return holds(condition, (asset) => dag.edges.some((edge) => edge.asset === asset && hasEnough(edge)))
    ? 'enough'
    : 'waiting';
}

/** The edges that keep a partition from being complete. One that an `anyOf` can do without is not among them. */
export function lackingEdges(dag: DagNode, counts: readonly InputCount[]): Edge[] {
  if (!isConsumer(dag)) return [];
  const unmet = unmetAssets(dag.spec.schedule.condition, (asset) => isComplete(counts, asset));
  return dag.edges.filter(({ asset }) => unmet.includes(asset));
}
