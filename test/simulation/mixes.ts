// Deep diamonds without faults. Each task copies what its inputs hold, so the tables themselves show what is mixed.
import * as api from 'partiflow';
import { localPipelines } from 'partiflow/testing';
import { DAYS, days, external } from '../engine/pipelines.js';
import { lasting, passMinutes } from '../engine/slow-work.js';
import { Random } from './random.js';
import type { Options } from './simulate.js';

const KEYS = days('2026-03', 2);
const STEPS = 16;

/** What a write left in one partition of a table. Writes that gave the same data share `data`. */
interface Content {
  readonly asset: string;
  readonly place: string;
  readonly data: { readonly version?: string; lastRead: Content[] };
  readonly read: Content[];
}

/** The place of which two inputs hold different data, both as they were written and as they were last confirmed. */
function mixIn(inputs: readonly Content[]) {
  const [asWritten, asConfirmed] = [({ read }) => read, ({ data }) => data.lastRead].map((readOf) => {
    const sourcesOf = (content: Content): Content[] => [content, ...readOf(content).flatMap(sourcesOf)];
    const all = inputs.flatMap((input) =>
      [...new Set(sourcesOf(input))].map((each) => ({ ...each, via: input.asset })),
    );
    const clashes = (one, other) => one.via !== other.via && one.place === other.place && one.data !== other.data;
    return all.find((one) => all.some((other) => clashes(one, other)))?.place;
  });
  return asWritten && asConfirmed;
}

function ignoreRefusal(error: unknown) {
  if (!(error instanceof api.PartiflowError)) throw error;
}

const assetsOf = ({ inputs, snapshot }): string[] => [...inputs.map(({ asset }) => asset), snapshot ?? []].flat();

function randomShapes(random: Random) {
  const ids = ['a', 'b'].slice(0, random.between(1, 2));
  const outside = [...ids];
  const shapes = Array.from({ length: random.between(3, 6) }, (_, index) => {
    const inputs = [...new Set([random.pick(ids.slice(-2)), random.pick(ids), random.pick(ids)])];
    const mapped = inputs.slice(0, random.between(1, 3));
    const snapshot = random.chance(0.5) ? inputs[mapped.length] : undefined;
    ids.push(`d${index}`);
    return {
      id: `d${index}`,
      inputs: mapped.map((asset) => ({ asset, size: random.pick([1, 1, 1, 2]) })),
      snapshot,
      maxActiveRuns: random.between(1, 2),
      needs: random.pick(['allOf', 'allOf', 'anyOf'] as const),
      onLateData: random.pick(['rerun', 'mark-stale'] as const),
      minutes: random.pick([0, 0, 0, 9]),
      hasDataVersion: random.chance(0.25),
      isAtomic: random.chance(0.5),
    };
  });
  const isRead = (id: string) => shapes.some((shape) => assetsOf(shape).includes(id));
  return { roots: outside.filter(isRead), shapes };
}

/** Gives what is said to be built although it is mixed or out of date, after each step of an operator. */
export async function simulateMixes(seed: number, { trace }: Pick<Options, 'trace'> = {}) {
  const random = new Random(`mixes ${seed}`);
  const { roots, shapes } = randomShapes(random);
  for (const shape of shapes) trace?.(JSON.stringify(shape));
  const tables = new Map<string, Content>();
  const lastRuns = new Map<string, { read: Content[]; mix: string | undefined }>();
  const inputsNow = ({ inputs, snapshot }, key: string) => {
    const upTo = KEYS.slice(0, KEYS.indexOf(key) + 1);
    const contents = (asset: string, keys: string[]) => keys.flatMap((each) => tables.get(`${asset} ${each}`) ?? []);
    return [
      ...inputs.flatMap(({ asset, size }) => contents(asset, upTo.slice(-size))),
      ...contents(snapshot, upTo).slice(-1),
    ];
  };
  const write = (asset: string, key: string, read: Content[], dataVersion?: string) => {
    const place = `${asset} ${key}`;
    const before = tables.get(place);
    const data = dataVersion && before?.data.version === dataVersion ? before.data : { version: dataVersion };
    tables.set(place, { asset, place, read, data: Object.assign(data, { lastRead: read }) });
    // Inputs that have once agreed still do, whatever gives the same data later.
    for (const run of lastRuns.values()) run.mix &&= mixIn(run.read);
  };

  const assetOf = (id: string) => (roots.includes(id) ? external(id, '@daily', DAYS) : new api.Asset(id));
  const dags = shapes.map((shape) => {
    const { id, inputs, snapshot, maxActiveRuns, needs, onLateData, minutes, hasDataVersion, isAtomic } = shape;
    const mapperOf = (size: number) => new api.RollingMapper({ upstreamMapper: new api.StartOfDayMapper(), size });
    const condition = (needs === 'anyOf' ? api.anyOf : api.allOf)(...inputs.map(({ asset }) => assetOf(asset)));
    const schedule = new api.PartitionedAssetTimetable({
      assets: snapshot ? [condition, api.asOf(assetOf(snapshot))] : condition,
      partitionMapperConfig: Object.fromEntries(inputs.map(({ asset, size }) => [asset, mapperOf(size)])),
      onLateData,
    });
    const start = async ({ partition: { key }, upstream }: api.TaskContext) => {
      const given = await Promise.all(assetsOf(shape).map((asset) => upstream(assetOf(asset))));
      const read = given.flatMap(({ partitions }, index) =>
        partitions.map((each) => tables.get(`${assetsOf(shape)[index]} ${each.key}`)),
      );
      lastRuns.set(`${id} ${key}`, { read, mix: mixIn(read) });
    };
    const finish = ({ partition: { key }, outlet }: api.TaskContext) => {
      const fails = random.chance(0.07);
      const dataVersion = hasDataVersion ? random.pick(['x', 'y']) : undefined;
      trace?.(`  ${id} ${key} ${fails ? 'fails' : `gives ${dataVersion ?? 'data'}`}`);
      if (fails) throw new Error('It broke off.');
      outlet(assetOf(id)).dataVersion = dataVersion;
      write(id, key, lastRuns.get(`${id} ${key}`).read, dataVersion);
    };
    const atOnce = (context: api.TaskContext) => start(context).then(() => finish(context));
    return api.dag(id, { schedule, maxActiveRuns, startDate: KEYS[0], endDate: KEYS.at(-1) }, ({ task }) => {
      const options = { outlets: [assetOf(id)], ...(isAtomic && { onFailure: 'keep' }) };
      const work = task('work', options, minutes > 0 ? lasting(minutes, { start, finish }) : atOnce);
      if (isAtomic) task('tidy', { after: [work] }, lasting(2));
    });
  });

  const local = await localPipelines(dags, { now: '2026-04-01T00:00Z' });
  const emit = (root: string, key: string) => local.emit(root, { partitionKey: key }).then(() => write(root, key, []));
  const mark = async (shape: (typeof shapes)[number], key: string) => {
    const [before, read] = [await local.explain(shape.id, key), inputsNow(shape, key)];
    // A mark that only accepts the data as it is would publish nothing.
    if (before.runs.length > 0 && before.state === 'stale') return;
    if (before.markedBy) return;
    await local.mark(shape.id, key, 'built');
    lastRuns.set(`${shape.id} ${key}`, { read, mix: undefined });
    write(shape.id, key, read);
  };
  const keys = random.pick([KEYS, KEYS.slice(0, 1)]);
  // Most begin with every table built.
  for (const root of random.chance(0.7) ? roots : []) for (const key of keys) await emit(root, key);
  await passMinutes(local, 60);
  const violations: string[] = [];
  for (let step = 0; step < STEPS && violations.length === 0; step++) {
    const [root, shape, key] = [random.pick(roots), random.pick(shapes), random.pick(keys)];
    const { id } = shape;
    const range = { from: KEYS[0], to: key };
    const commands = {
      emit: () => emit(root, key),
      correct: () => emit(root, key),
      trigger: () => local.trigger(id, { partitionKey: key }),
      'trigger early': () => local.trigger(random.pick(shapes.slice(0, 2)).id, { partitionKey: key }),
      'trigger alone': () => local.trigger(id, { partitionKey: key, downstream: false }),
      backfill: () => local.backfill(id, { ...range, reprocess: 'all' }),
      rebuild: () => local.rebuildStale({ dagId: id }),
      rerun: () => local.rerun(id, key, { from: random.pick(['work', 'tidy']) }).catch(ignoreRefusal),
      cancel: () => local.cancel(id, key).catch(ignoreRefusal),
      mark: () => mark(shape, key).catch(ignoreRefusal),
      pause: () => local.pause(id),
      resume: () => Promise.all(shapes.map((each) => local.resume(each.id))),
      wait: () => passMinutes(local, 30),
    };
    const name = random.pick(Object.keys(commands));
    trace?.(`${name} ${root} ${id} ${key}`);
    await commands[name]();
    await passMinutes(local, random.pick([0, 0, 3, 7]));

    for (const each of shapes)
      for (const { key: own } of (await local.partitions(each.id, { state: 'built' })).items) {
        const { read, mix } = lastRuns.get(`${each.id} ${own}`);
        const unread = inputsNow(each, own).find((input) => !read.some(({ data }) => data === input.data));
        if (mix) violations.push(`${each.id} ${own} is built, but it mixes two versions of ${mix}.`);
        else if (unread) violations.push(`${each.id} ${own} is built, but it has not read ${unread.place}.`);
      }
  }
  return { seed, violations };
}
