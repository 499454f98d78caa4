// Random diamonds of daily DAGs, and what a deploy may change in one.
import { days } from '../../engine/pipelines.js';
import type { Random } from '../random.js';

export const KEYS = days('2026-03', 4);
const WINDOWS = [[0], [0], [0], [0], [0], [-1, 0], [-1, 0], [0, 1], [-2, 0]];

export interface Shape {
  readonly id: string;
  /** `offsets` count days from the partition's own. A function maps the same days, and waits for none. */
  readonly inputs: readonly {
    readonly asset: string;
    readonly offsets: readonly number[];
    readonly isFunction?: boolean;
  }[];
  readonly reference?: { readonly asset: string; readonly kind: 'asOf' | 'latest' };
  readonly maxActiveRuns: number;
  readonly needs: 'allOf' | 'anyOf';
  readonly onLateData: 'rerun' | 'mark-stale';
  readonly dependsOnPast?: true | 'mark-stale';
  readonly partitionsPerRun?: number;
  readonly minutes: number;
  /** A later task publishes a second table, whose id ends in x. */
  readonly hasSecond: boolean;
  readonly hasDataVersion: boolean;
  readonly isAtomic: boolean;
  readonly codeVersion: string;
}

export const assetsOf = ({ inputs, reference }: Shape) => [...inputs, reference ?? []].flat().map(({ asset }) => asset);

export const outletsOf = ({ id, hasSecond }: Shape) => (hasSecond ? [id, `${id}x`] : [id]);
export const producerOf = (asset: string) => asset.replace(/x$/, '');

export function randomShapes(random: Random) {
  const ids = ['a', 'b'].slice(0, random.between(1, 2));
  const outside = [...ids];
  const shapes = Array.from({ length: random.between(3, 6) }, (_, index): Shape => {
    const inputs = [...new Set([random.pick(ids.slice(-2)), random.pick(ids), random.pick(ids)])];
    const mapped = inputs.slice(0, random.between(1, 3));
    const referred = random.chance(0.5) && inputs[mapped.length];
    const shape: Shape = {
      id: `d${index}`,
      inputs: mapped.map((asset) => ({ asset, offsets: random.pick(WINDOWS) })),
      reference: referred ? { asset: referred, kind: random.pick(['asOf', 'asOf', 'latest']) } : undefined,
      maxActiveRuns: random.between(1, 2),
      needs: random.pick(['allOf', 'allOf', 'anyOf']),
      onLateData: random.pick(['rerun', 'mark-stale']),
      dependsOnPast: random.chance(0.25) ? random.pick([true, true, 'mark-stale']) : undefined,
      partitionsPerRun: random.chance(0.15) ? 2 : undefined,
      minutes: random.pick([0, 0, 0, 9]),
      hasSecond: random.chance(0.25),
      hasDataVersion: random.chance(0.25),
      isAtomic: random.chance(0.5),
      codeVersion: '1',
    };
    ids.push(...outletsOf(shape));
    return shape;
  });
  const isRead = (id: string) => shapes.some((shape) => assetsOf(shape).includes(id));
  return { roots: outside.filter(isRead), shapes };
}

export function withFunctions(random: Random, shapes: readonly Shape[]) {
  const rate = random.pick([0, 0, 0.4]);
  return shapes.map((shape) => ({
    ...shape,
    inputs: shape.inputs.map((input) => (random.chance(rate) ? { ...input, isFunction: true } : input)),
  }));
}

/** One DAG gets new code, another window, an input more or an input less. */
export function changeOne(random: Random, shapes: readonly Shape[], roots: readonly string[]) {
  const shape = random.pick(shapes);
  const [first, ...others] = shape.inputs;
  const earlier = [...roots, ...shapes.slice(0, shapes.indexOf(shape)).flatMap(outletsOf)];
  const unused = random.pick(earlier.filter((asset) => !assetsOf(shape).includes(asset)));
  const changes = [
    { codeVersion: `${shape.codeVersion}+` },
    { inputs: [{ ...first, offsets: random.pick(WINDOWS) }, ...others] },
    unused && { inputs: [...shape.inputs, { asset: unused, offsets: [0] }] },
    others.length > 0 && !roots.includes(first.asset) && { inputs: others },
  ];
  return shapes.with(shapes.indexOf(shape), { ...shape, ...random.pick(changes.filter(Boolean)) });
}
