// Random pipelines, and what each partition needs, worked out by arithmetic and without the engine's mappers.
import { DAY, HOUR, MINUTE } from '../../lib/common/time.js';
import type { Names } from './names.js';
import type { Random } from './random.js';

/** The partitions are those of one evening. Their times are what the clock shows in their zone. */
export const FIRST = Date.parse('2026-03-10T21:00:00Z');
export const END = Date.parse('2026-03-11T00:00:00Z');
export const DEPLOYED = FIRST + 70 * MINUTE;
export const SEGMENTS = ['us', 'eu'];
/** How far ahead of UTC each is that evening. */
export const ZONES = { UTC: 0, 'Atlantic/Azores': -HOUR, '+00:30': 30 * MINUTE };

export type Via =
  | 'same'
  | 'latest'
  | 'rollup'
  | 'most'
  | 'rolling'
  | 'rolling-3'
  | 'offsets'
  | 'to-date'
  | 'period'
  | 'fan-out'
  | 'across'
  | 'function'
  | 'function-previous';

const NEW_VIAS: readonly Via[] = ['offsets', 'to-date', 'period'];

export interface Node {
  /** The first id of its DAG and of its asset. */
  readonly id: string;
  readonly dagNames: Names;
  readonly assetNames: Names;
  readonly grain: number;
  readonly zone: keyof typeof ZONES;
  readonly isSegmented: boolean;
  readonly source: 'cron' | 'catchup' | 'outside' | 'assets';
  readonly edges: readonly { readonly from: Node; readonly via: Via }[];
  readonly needs: 'all' | 'any';
  readonly onLateData: 'rerun' | 'mark-stale';
  readonly deadline: 'alert' | 'run' | null;
  readonly maxActiveRuns: number;
  /** It has no option that holds a run back, so the checks of progress apply to it in full. */
  readonly isPlain: boolean;
  readonly past: 'rerun' | 'mark-stale' | null;
  readonly reference: { readonly from: Node; readonly kind: 'latest' | 'asOf' } | null;
  /** A failure of the task with its outlet withdraws that. */
  readonly audits: boolean;
  /** That task records a check, which may fail. */
  readonly hasCheck: boolean;
  /** That task has `onFailure: 'keep'`. */
  readonly isAtomic: boolean;
  /** Its runs give one of two data versions. */
  readonly hasDataVersion: boolean;
  readonly perRun: number;
  readonly needsApproval: boolean;
  /** False for `backfill: false`. */
  readonly isBackfilled: boolean;
  readonly isTagged: boolean;
  readonly codeVersion?: string;
  /** Decides its tasks, and which of them has the outlet. */
  readonly tasks: string;
}

export interface Cell {
  readonly node: Node;
  readonly start: number;
  readonly segment: string | null;
}

export function randomNodes(random: Random, isPlain: boolean) {
  const zone = random.pick(['UTC', 'UTC', 'Atlantic/Azores', '+00:30'] as const);
  const nodes: Node[] = [];
  for (let count = random.between(1, 2); count > 0; count--)
    nodes.push(randomRoot(random, `root${nodes.length}`, { zone, isPlain }));
  for (let count = random.between(1, 3); count > 0; count--)
    nodes.push(randomConsumer(random, `next${nodes.length}`, nodes));
  return nodes;
}

function randomRoot(random: Random, id: string, { zone, isPlain }: Pick<Node, 'zone' | 'isPlain'>): Node {
  const grain = random.pick([30 * MINUTE, 30 * MINUTE, HOUR, HOUR, DAY]);
  const audits = !isPlain && random.chance(0.3);
  const needsApproval = !isPlain && random.chance(0.1);
  return {
    id,
    dagNames: [''],
    assetNames: [''],
    grain,
    zone,
    isSegmented: grain >= HOUR && random.chance(0.3),
    source: random.pick(grain === DAY ? ['cron', 'catchup'] : ['cron', 'catchup', 'outside']),
    edges: [],
    needs: 'all',
    onLateData: 'rerun',
    deadline: null,
    maxActiveRuns: random.between(1, 3),
    tasks: String(random.next()),
    isPlain,
    past: !isPlain && random.chance(0.25) ? random.pick(['rerun', 'rerun', 'mark-stale']) : null,
    reference: null,
    audits,
    hasCheck: !isPlain && random.chance(0.3),
    isAtomic: !audits && random.chance(0.3),
    hasDataVersion: !isPlain && random.chance(0.2),
    perRun: !isPlain && !needsApproval && random.chance(0.3) ? random.between(2, 4) : 1,
    needsApproval,
    isTagged: random.chance(0.5),
    isBackfilled: isPlain || random.chance(0.85),
  };
}

export function randomConsumer(random: Random, id: string, earlier: readonly Node[]): Node {
  const inputs = new Set([random.chance(0.5) ? earlier.at(-1) : random.pick(earlier)]);
  if (random.chance(0.6)) inputs.add(random.pick(earlier));
  const others = earlier.filter((each) => !inputs.has(each) && !each.isPlain);
  const kind = random.pick(['latest', 'asOf'] as const);
  const node = {
    ...randomRoot(random, id, earlier[0]),
    grain: random.pick([HOUR, HOUR, DAY]),
    source: 'assets',
    needs: random.chance(0.2) ? 'any' : 'all',
    onLateData: random.chance(0.15) ? 'mark-stale' : 'rerun',
    deadline: random.pick([null, null, null, 'alert', 'run']),
    reference: others.length > 0 && random.chance(0.5) ? { from: random.pick(others), kind } : null,
  } as const;
  return withInputs(
    random,
    node,
    [...inputs].map((from) => ({ from, via: null })),
  );
}

/** Keeps each mapper that still suits its input, and picks the others. */
export function withInputs(random: Random, node: Node, inputs: readonly { from: Node; via: Via | null }[]): Node {
  const edges = inputs.map(({ from, via }, index) => {
    // A function gives text, so another input has to say that the keys are times.
    const mayBeFunction = index > 0 && node.needs === 'all' && inputs.every((input) => !input.from.isSegmented);
    const suitable = viasFor(from, node.grain, mayBeFunction).filter(
      (each) => !node.isPlain || !NEW_VIAS.includes(each),
    );
    return { from, via: suitable.includes(via) ? via : random.pick(suitable) };
  });
  const isSegmented = edges.some(({ from, via }) => from.isSegmented && via !== 'across');
  const referred = node.reference?.from;
  const fits = referred && (isSegmented || !referred.isSegmented) && !edges.some(({ from }) => from.id === referred.id);
  return { ...node, edges, isSegmented, reference: fits ? node.reference : null };
}

function viasFor(from: Node, grain: number, mayBeFunction: boolean): Via[] {
  if (from.grain > grain) return ['fan-out'];
  const across: Via[] = from.isSegmented ? ['across', 'across'] : [];
  if (from.grain < grain) return [...across, 'rollup', 'rollup', 'rollup', 'most', 'latest', 'period'];
  const functions: Via[] =
    mayBeFunction && grain === HOUR ? ['function', 'function', 'function-previous', 'function-previous'] : [];
  return [
    ...across,
    ...functions,
    'same',
    'same',
    'same',
    ...(grain === HOUR ? (['rolling', 'rolling-3', 'offsets', 'to-date'] as const) : []),
  ];
}

export function isFunction(via: Via) {
  return via.startsWith('function');
}

export function cellsOf(node: Node): Cell[] {
  const first = FIRST - (FIRST % node.grain);
  const starts = Array.from({ length: (END - first) / node.grain }, (_, index) => first + index * node.grain);
  return starts.flatMap((start) => (node.isSegmented ? SEGMENTS : [null]).map((segment) => ({ node, start, segment })));
}

/** In real time. */
export function windowOf({ node, start }: Cell) {
  return { start: start - ZONES[node.zone], end: start + node.grain - ZONES[node.zone] };
}

/** As a person would type it. */
export function keyOf({ start, segment }: Pick<Cell, 'start' | 'segment'>) {
  return (segment === null ? '' : `${segment}|`) + new Date(start).toISOString().slice(0, 16);
}

export function nameOf(cell: Cell) {
  return `${cell.node.id} ${keyOf(cell)}`;
}

/** The model's name for one of the engine's keys, which stop at the day, the hour or the second. */
export function nameIn(nodeId: string, key: string) {
  return `${nodeId} ${/\d{4}-/.test(key) ? keyOf(readKey(key)) : key}`;
}

export function readKey(key: string) {
  const [time, segment = null] = key.split('|').reverse();
  return { start: Date.parse(`${time}${'0000-00-00T00:00:00'.slice(time.length)}Z`), segment };
}

/** For each edge, the partitions that feed this one, how many of them make it whole, and how many let it run. */
export function inputsOf({ node, start, segment }: Cell) {
  return node.edges.map(({ from, via }) => {
    const opens =
      start -
      node.grain * ({ rolling: 1, 'rolling-3': 2, offsets: 2, 'to-date': 24, 'function-previous': 1 }[via] ?? 0);
    const closes = via === 'function-previous' ? start : start + node.grain;
    const members = cellsOf(from).filter(
      (input) =>
        input.start < closes &&
        input.start + from.grain > opens &&
        (via !== 'offsets' || input.start !== start - node.grain) &&
        (via === 'across' || input.segment === null || input.segment === segment),
    );
    const whole = via === 'latest' || isFunction(via) ? 1 : members.length;
    return { via, members, whole, enough: via === 'most' ? 1 : whole };
  });
}

export function hasInputs(cell: Cell, count: 'enough' | 'whole', exists: (input: Cell) => boolean) {
  const met = inputsOf(cell).map((edge) => edge.members.filter(exists).length >= edge[count]);
  return cell.node.needs === 'any' ? met.includes(true) : !met.includes(false);
}

export function previousOf({ node, start, segment }: Cell) {
  return cellsOf(node).find((each) => each.start === start - node.grain && each.segment === segment);
}

/** The partitions that its reference chooses from, oldest first. */
export function snapshotsFor({ node: { reference }, start, segment }: Cell) {
  const isEarly = (each: Cell) => reference.kind === 'latest' || each.start <= start;
  return reference
    ? cellsOf(reference.from).filter((each) => isEarly(each) && (each.segment ?? segment) === segment)
    : [];
}

export function ancestorsOf(cell: Cell): Cell[] {
  const direct = [...inputsOf(cell).flatMap(({ members }) => members), ...snapshotsFor(cell)];
  return [...new Map([...direct, ...direct.flatMap(ancestorsOf)].map((each) => [nameOf(each), each])).values()];
}

/** All that it is built from, with the earlier partitions under `dependsOnPast`. */
export function sourcesOf(cell: Cell, found = new Map<string, Cell>()): Cell[] {
  for (const each of [...ancestorsOf(cell), cell.node.past && previousOf(cell)])
    if (each && found.size < found.set(nameOf(each), each).size) sourcesOf(each, found);
  return [...found.values()];
}

/** The same, less its own DAG's earlier partitions and what only those are built from. */
export function upstreamOf(cell: Cell) {
  const found = new Map(ancestorsOf(cell).map((each) => [nameOf(each), each]));
  for (const each of ancestorsOf(cell)) sourcesOf(each, found);
  return [...found.values()];
}
