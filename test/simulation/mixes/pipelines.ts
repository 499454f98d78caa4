// The DAGs of some shapes. Their tasks write to the tables, and now and then fail or skip.
import * as api from 'partiflow';
import { DAYS, external } from '../../engine/pipelines.js';
import { lasting } from '../../engine/slow-work.js';
import type { Random } from '../random.js';
import { assetsOf, KEYS, outletsOf, type Shape } from './shapes.js';
import type { Tables } from './tables.js';

export interface Scene {
  readonly random: Random;
  readonly roots: readonly string[];
  readonly tables: Tables;
  /** No task fails or skips. */
  isCalm: boolean;
  readonly trace?: (line: string) => void;
}

function mapperOf({ offsets, isFunction }: Shape['inputs'][number]) {
  if (!isFunction) return new api.OffsetMapper({ upstreamMapper: new api.StartOfDayMapper(), offsets });
  const shift = (key: string) => offsets.flatMap((offset) => KEYS[KEYS.indexOf(key) - offset] ?? []);
  return new api.ChainMapper([shift, new api.StartOfDayMapper()]);
}

export function defineDag(shape: Shape, scene: Scene) {
  const { random, roots, tables, trace } = scene;
  const { id, inputs, reference, needs, onLateData, minutes, hasDataVersion, isAtomic } = shape;
  const assetOf = (name: string) => (roots.includes(name) ? external(name, '@daily', DAYS) : new api.Asset(name));
  const condition = (needs === 'anyOf' ? api.anyOf : api.allOf)(...inputs.map(({ asset }) => assetOf(asset)));
  const schedule = new api.PartitionedAssetTimetable({
    assets: reference
      ? [condition, (reference.kind === 'asOf' ? api.asOf : api.latest)(assetOf(reference.asset))]
      : condition,
    partitionMapperConfig: Object.fromEntries(inputs.map((input) => [input.asset, mapperOf(input)])),
    onLateData,
  });

  const isFor = (key: string, { asset, key: read }) =>
    asset === reference?.asset ||
    inputs.some((input) => input.asset === asset && input.offsets.includes(KEYS.indexOf(read) - KEYS.indexOf(key)));
  const start = async ({ dagRun, partitions, upstream, skip }: api.TaskContext) => {
    const lists = assetsOf(shape).map(async (asset) =>
      (await upstream(assetOf(asset))).partitions.map(({ key, version }) => ({ asset, key, version })),
    );
    const given = (await Promise.all(lists)).flat();
    const skips = !scene.isCalm && random.chance(0.04);
    for (const { key } of partitions) {
      trace?.(`  ${id} ${key} ${skips ? 'skips' : 'starts'}`);
      tables.begin(
        shape,
        key,
        dagRun.runId,
        given.filter((each) => isFor(key, each)),
      );
      if (skips) for (const outlet of outletsOf(shape)) tables.confirm(outlet, key);
      else if (!isAtomic) tables.deleteRows(id, key);
    }
    if (skips) skip('There is nothing to change.');
  };
  const writer =
    (asset: string, failureRate: number, isVersioned = false) =>
    ({ partitions, outlet }: api.TaskContext) => {
      const fails = !scene.isCalm && random.chance(failureRate);
      const dataVersion = isVersioned ? random.pick(['x', 'y']) : undefined;
      trace?.(`  ${asset} ${partitions.map(({ key }) => key)} ${fails ? 'fails' : `gives ${dataVersion ?? 'data'}`}`);
      if (fails) throw new Error('It broke off.');
      for (const [index, { key }] of partitions.entries()) {
        outlet(assetOf(asset)).of(key).dataVersion = dataVersion;
        if (index > 0) tables.follow(id, key);
        tables.write(asset, key, dataVersion);
      }
    };
  const finish = writer(id, 0.07, hasDataVersion);
  const [, second] = outletsOf(shape);
  const writeSecond = lasting(4, {
    start: ({ partitions }) => partitions.map(({ key }) => isAtomic || tables.deleteRows(second, key)),
    finish: writer(second, 0.15),
  });
  const atOnce = (context: api.TaskContext) => start(context).then(() => finish(context));

  const { maxActiveRuns, dependsOnPast, partitionsPerRun, codeVersion } = shape;
  const dates = { startDate: KEYS[0], endDate: KEYS.at(-1) };
  return api.dag(
    id,
    { schedule, maxActiveRuns, dependsOnPast, partitionsPerRun, codeVersion, ...dates },
    ({ task }) => {
      const writing = (asset: string) => ({ outlets: [assetOf(asset)], ...(isAtomic && { onFailure: 'keep' }) });
      const work = task('work', writing(id), minutes > 0 ? lasting(minutes, { start, finish }) : atOnce);
      if (second) task('then', { after: [work], ...writing(second) }, writeSecond);
      else if (isAtomic) task('then', { after: [work] }, lasting(2));
    },
  );
}
