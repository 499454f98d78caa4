// Deep diamonds without faults. After each command of an operator, whatever is called built is set against the tables.
import { PartiflowError } from 'partiflow';
import { type LocalPipelines, localPipelines } from 'partiflow/testing';
import { passMinutes } from '../../engine/slow-work.js';
import { Random } from '../random.js';
import type { Options } from '../simulate.js';
import { defineDag, type Scene } from './pipelines.js';
import { changeOne, KEYS, outletsOf, randomShapes, type Shape, withFunctions } from './shapes.js';
import { Tables } from './tables.js';

const STEPS = 20;
/** In minutes, for every partition to run in turn. */
const LONG_ENOUGH = 240;

interface MixOptions extends Pick<Options, 'trace'> {
  /** Steers every seed towards one kind of trouble. */
  readonly steer?: Partial<Shape>;
}

export async function simulateMixes(seed: number, { trace, steer }: MixOptions = {}) {
  const random = new Random(`mixes ${seed}`);
  const { roots, shapes } = randomShapes(random);
  const tables = new Tables(
    withFunctions(new Random(`functions ${seed}`), shapes).map((shape) => ({ ...shape, ...steer })),
  );
  const scene = { random, roots, tables, trace, isCalm: random.chance(0.5) };
  const local = await localPipelines(dagsOf(scene), { now: '2026-04-01T00:00Z' });
  const operator = new Operator(local, scene);
  const keys = KEYS.slice(0, random.between(1, KEYS.length));
  const repeatsAfter = async (correct: () => Promise<void>) => {
    const { length } = tables.begun;
    await correct();
    await passMinutes(local, length > 0 ? LONG_ENOUGH : 0);
    const ran = length > 0 ? tables.begun.slice(length) : [];
    return ran
      .filter((place, index) => ran.indexOf(place) < index)
      .map((place) => `One correction ran ${place} twice.`);
  };
  // Most begin with every table built.
  for (const root of random.chance(0.7) ? roots : []) for (const key of keys) await operator.emit(root, key);
  await passMinutes(local, LONG_ENOUGH);
  const violations = scene.isCalm ? await repeatsAfter(() => operator.emit(random.pick(roots), random.pick(keys))) : [];
  scene.isCalm = false;
  for (let step = 0; step < STEPS && violations.length === 0; step++) {
    tables.beginStep();
    await operator.act(random.pick(keys));
    await passMinutes(local, random.pick([0, 0, 3, 7]));
    for (const shape of tables.shapes) {
      const { items } = await local.partitions(shape.id);
      const keysIn = (state: string) => items.filter((each) => each.state === state).map(({ key }) => key);
      for (const key of keysIn('built')) {
        const fault = tables.faultIn(shape, key, keysIn('running'));
        if (fault) violations.push(`${shape.id} ${key} is built, but ${fault}.`);
      }
    }
  }
  return { seed, violations };
}

function dagsOf(scene: Scene) {
  for (const shape of scene.tables.shapes) scene.trace?.(JSON.stringify(shape));
  return scene.tables.shapes.map((shape) => defineDag(shape, scene));
}

function ignoreRefusal(error: unknown) {
  if (!(error instanceof PartiflowError)) throw error;
}

class Operator {
  private shapesBefore: readonly Shape[];

  constructor(
    private readonly local: LocalPipelines,
    private readonly scene: Scene,
  ) {
    this.shapesBefore = scene.tables.shapes;
  }

  async act(key: string) {
    const { local } = this;
    const { random, roots, tables, trace } = this.scene;
    const { shapes } = tables;
    const [root, shape] = [random.pick(roots), random.pick(shapes)];
    const { id } = shape;
    const commands = {
      emit: () => this.emit(root, key),
      correct: () => this.emit(root, key),
      'correct again': () => this.emit(root, key),
      trigger: () => local.trigger(id, { partitionKey: key }),
      'trigger early': () => local.trigger(random.pick(shapes.slice(0, 2)).id, { partitionKey: key }),
      'trigger alone': () => local.trigger(id, { partitionKey: key, downstream: false }),
      backfill: () => local.backfill(id, { from: KEYS[0], to: key, reprocess: 'all' }),
      rebuild: () => local.rebuildStale({ dagId: id }),
      rerun: () => local.rerun(id, key, { from: random.pick(['work', 'then']) }).catch(ignoreRefusal),
      cancel: () => local.cancel(id, key).catch(ignoreRefusal),
      mark: () => this.mark(shape, key).catch(ignoreRefusal),
      invalidate: () => this.invalidate(random.pick([root, random.pick(outletsOf(shape))]), key),
      deploy: () => this.deploy(random.chance(0.3) ? this.shapesBefore : changeOne(random, shapes, roots)),
      pause: () => local.pause(id),
      resume: () => Promise.all(shapes.map((each) => local.resume(each.id))),
      wait: () => passMinutes(local, 30),
    };
    const name = random.pick(Object.keys(commands));
    trace?.(`${name} ${root} ${id} ${key}`);
    await commands[name]();
  }

  async emit(root: string, key: string) {
    await this.local.emit(root, { partitionKey: key });
    this.scene.tables.write(root, key);
  }

  private async invalidate(asset: string, key: string) {
    this.scene.trace?.(`  ${asset} ${key} is bad`);
    await this.local
      .invalidate(asset, { partitionKey: key })
      .then(() => this.scene.tables.invalidate(asset, key), ignoreRefusal);
  }

  /** A mark that only accepts the data as it is publishes nothing. */
  private async mark(shape: Shape, key: string) {
    const { local } = this;
    const { state, markedBy } = await local.explain(shape.id, key);
    if (state === 'built' && markedBy) return;
    await local.mark(shape.id, key, 'built');
    this.scene.tables.mark(shape, key, (await local.plumbing.undelivered(shape.id)).pending);
  }

  private async deploy(shapes: readonly Shape[]) {
    const { tables } = this.scene;
    [this.shapesBefore, tables.shapes] = [tables.shapes, shapes];
    await this.local.redeploy(dagsOf(this.scene));
  }
}
