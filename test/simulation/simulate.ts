// One seed: an evening of faults and deploys, a calm in which the sweeper must finish everything, and, once its history
// has expired, an operator's repair.
import { HOUR, MINUTE } from '../../lib/common/time.js';
import { loadDefinitions } from '../../lib/define/load.js';
import type { Operations } from '../../lib/engine/model/operations.js';
import type { Store, Write } from '../../lib/engine/ports.js';
import { SWEEP_INTERVAL, sweep } from '../../lib/engine/sweeper/sweep.js';
import { tick } from '../../lib/engine/triggers/ticks.js';
import { MemoryStore } from '../../lib/local/memory/memory-store.js';
import { adoptAndCorrect } from './adoption.js';
import { unreliableCode } from './behaviour.js';
import { Checks } from './checks.js';
import { Cloud, RETENTION } from './cloud.js';
import { CHANGES, History } from './deploys.js';
import { Ledger } from './ledger.js';
import { compareLiveWithBackfilled } from './live-or-backfilled.js';
import { DEPLOYED, END, type Node, randomNodes } from './model.js';
import { checkStoredIds, withFirstIds } from './names.js';
import { operate, reportFromOutside } from './people.js';
import { defineDags } from './pipelines.js';
import { Random } from './random.js';
import { FAULTS, type Fault, World } from './world.js';

/** The evening has ended in every zone by then. */
const CALM = END + 80 * MINUTE;
/** Longer than any delay, stall or overrun that is injected, and than the wait for an update to end. */
const STRAGGLERS = 50 * MINUTE;
const LONGEST_RECOVERY = 12 * HOUR;
/** More than the partitions of a segment. */
const MOST_ROUNDS = 8;
const EVENING = { from: '2026-03-10', to: '2026-03-10' };

export interface Options {
  /** These two take a safeguard away, to show that the checks notice. */
  readonly withoutSweeper?: boolean;
  /** Commits ignore their conditions on records whose store key matches. */
  readonly withoutConditionsOn?: RegExp;
  /** These two steer every seed towards one kind of trouble. */
  readonly severity?: Partial<Record<Fault, number>>;
  readonly change?: keyof typeof CHANGES;
  /** It ends before the expiry and the repair, which take half of the time. */
  readonly isShort?: boolean;
  readonly trace?: (line: string) => void;
}

export async function simulate(seed: number, options: Options = {}) {
  const random = new Random(String(seed));
  const severity = Object.fromEntries(FAULTS.map((fault) => [fault, random.pick([0, 0.3, 1, 1, 2])]));
  // Where only ids change, every check of a pipeline that has had no deploy still applies.
  const onlyChange = options.change ?? (random.chance(0.2) ? 'names' : undefined);
  if (onlyChange === 'names') severity.deploy = 2;
  const world = new World(random, DEPLOYED, { ...severity, ...options.severity } as Record<Fault, number>);
  const history = new History(randomNodes(random, random.chance(0.25)));
  const ledger = new Ledger(world, history);
  const store = new MemoryStore();
  const cloud = new Cloud(world, watchedStore(world, ledger, options, store));
  const checks = new Checks(world, cloud, ledger, history);
  const withSideDags = random.chance(0.3);
  const changes: Record<string, number> = {};

  const deploy = (nodes: readonly Node[]) => {
    if (nodes !== history.nodes) history.versions.push(nodes);
    for (const node of nodes) options.trace?.(`${new Date(world.now).toISOString()} deploy ${describe(node)}`);
    cloud.deploy(
      defineDags(nodes, unreliableCode(world, ledger), withSideDags),
      String(history.versions.indexOf(nodes)),
    );
  };
  const deploySomething = () => {
    if (history.versions.length > 1 && world.strikes('rollback', 0.4)) deploy(history.versions.at(-2));
    else if (world.strikes('deploy', 0.4)) {
      const change = onlyChange ?? random.pick(Object.keys(CHANGES));
      const nodes = CHANGES[change](random, history.nodes);
      if (nodes.every(({ source }) => source === 'outside')) return;
      changes[change] = 1;
      deploy(nodes);
    }
  };
  const sweepUntil = async (time: number) => {
    while (world.now < time && world.violations.length === 0) {
      if (!options.withoutSweeper) cloud.deliver('tick', (engine) => sweep(engine, { since: sinceIn(history, cloud) }));
      await world.runUntil(world.now + SWEEP_INTERVAL);
    }
  };
  const settle = async ({ approves } = { approves: true }) => {
    const limit = world.now + LONGEST_RECOVERY;
    const isBusy = async () =>
      (approves && (await ledger.approvals.answerAll(cloud)) > 0) || (await checks.leftovers()).length > 0;
    do await sweepUntil(world.now + 1);
    while (world.violations.length === 0 && world.now < limit && (await isBusy()));
  };
  const backfill = async (start: (operations: Operations, dryRun: boolean) => ReturnType<Operations['backfill']>) => {
    if (world.violations.length > 0) return;
    const compare = await checks.dryRun(start);
    cloud.command((operations) => start(operations, false));
    await settle({ approves: false });
    await compare();
    if ((await ledger.approvals.answerAll(cloud)) > 0) await settle();
  };
  const result = () => ({
    seed,
    violations: world.violations,
    injected: world.injected,
    changes,
    steps: world.step,
    states: checks.states,
    runs: ledger.runs.size,
    history: ledger.history.digest('hex'),
  });

  deploy(history.nodes);
  for (const node of history.nodes) if (node.source === 'outside') reportFromOutside(world, cloud, node);
  scheduleTicks(world, cloud, history);
  operate(world, cloud, ledger, history, CALM - 15 * MINUTE, deploySomething);
  await sweepUntil(CALM);

  world.isCalm = true;
  await sweepUntil(CALM + STRAGGLERS);
  for (const { id } of history.dags) cloud.command((operations) => operations.resume(id));
  await sweepUntil(world.now + 2 * SWEEP_INTERVAL);
  await settle();
  if (world.violations.length === 0) await checks.all(false);
  if (options.isShort || world.violations.length > 0) return result();
  if (random.chance(0.4)) await checks.withoutCaches();
  if (world.violations.length === 0 && random.chance(0.2))
    await checks.changesNothing('After a rename', () => {
      deploy(CHANGES.names(random, history.nodes));
      return settle();
    });
  if (world.violations.length === 0 && random.chance(0.25))
    await adoptAndCorrect({ world, cloud, ledger, history, checks, settle });

  if (world.violations.length === 0)
    await checks.throughExpiry(async () => {
      await world.runUntil(world.now + RETENTION + HOUR - (world.now % HOUR) + HOUR);
      store.purge(world.now);
      await settle();
    });
  // What stood on what has to outlive the runs and the events.
  const bad = random.pick([...ledger.versions.values()].filter(({ id, version }) => id !== '' && version > 0));
  if (world.violations.length === 0 && bad && random.chance(0.4)) {
    cloud.command((operations) => operations.invalidate(bad.asset, { partitionKey: bad.key }));
    await settle();
    await checks.claims();
  }
  for (const { id, past } of history.dags) {
    const options = { downstream: false };
    for (const rejection of await checks.rejectionsOf(id)) cloud.command((operations) => operations.replay(rejection));
    await settle();
    // Each rebuild of one partition can make the next stale, or free it to run. A mixed one may stay stale for good.
    for (let runs = -1, rounds = past ? MOST_ROUNDS : 1; runs < ledger.runs.size && rounds > 0; rounds--) {
      runs = ledger.runs.size;
      await backfill((operations, dryRun) =>
        operations.backfill(id, { ...EVENING, ...options, reprocess: 'failed', dryRun }),
      );
      await backfill((operations, dryRun) => operations.rebuildStale({ ...options, dagId: id, dryRun }));
    }
  }
  if (world.violations.length === 0) await checks.all(true);
  const again = {
    ...EVENING,
    reprocess: 'all',
    reverse: random.chance(0.5) && history.nodes.every(({ past }) => !past),
  } as const;
  const { id } = random.pick(history.dags);
  if (random.chance(0.3)) await backfill((operations, dryRun) => operations.backfill(id, { ...again, dryRun }));
  const planned = CHANGES[random.pick(Object.keys(CHANGES))](random, history.nodes);
  if (world.violations.length === 0 && planned.some(({ source }) => source !== 'outside')) {
    const { manifest } = loadDefinitions(defineDags(planned, unreliableCode(world, ledger), withSideDags));
    await checks.planOf(manifest, () => deploy(planned));
  }
  if (random.chance(0.3))
    for (const difference of await compareLiveWithBackfilled(random, history.nodes)) world.check(false, difference);
  return result();
}

/** When a DAG or a cron that is seen for the first time counts as deployed. */
function sinceIn(history: History, cloud: Cloud) {
  return history.versions.length > 1 ? cloud.deployedAt : DEPLOYED;
}

/** Every half hour, which takes in the ticks of every cron and zone. */
function scheduleTicks(world: World, cloud: Cloud, history: History) {
  const wake = () => {
    const since = sinceIn(history, cloud);
    for (const { id } of cloud.observer.graph.dags.filter(({ schedule }) => schedule))
      cloud.deliver(
        'tick',
        async (engine) => engine.graph.hasDag(withFirstIds(id)) && tick(engine, withFirstIds(id), since),
      );
  };
  for (let at = END + HOUR; at > world.now; at -= 30 * MINUTE) world.after(at - world.now, wake);
}

export function watchedStore(
  world: World,
  ledger: Pick<Ledger, 'noteCommit'>,
  { withoutConditionsOn, trace }: Options,
  store = new MemoryStore(),
): Store {
  const weaken = (write: Write): Write[] => {
    if (!withoutConditionsOn?.test(write.key.pk)) return [write];
    return write.kind === 'check' ? [] : [{ ...write, expected: undefined }];
  };
  return {
    get: (key) => store.get(key),
    range: (query) => store.range(query),
    async commit(writes) {
      if (!(await store.commit(writes.flatMap(weaken)))) return false;
      for (const { kind, key, item } of trace ? writes : [])
        trace(`${new Date(world.now).toISOString()} #${world.step} ${kind} ${key.pk} ${key.sk} ${item?.data ?? ''}`);
      checkStoredIds(world, writes);
      ledger.noteCommit(writes);
      return true;
    },
  };
}

function describe({ edges, reference, ...node }: Node) {
  return JSON.stringify({
    ...node,
    reference: reference && `${reference.kind} of ${reference.from.id}`,
    edges: edges.map(({ from, via }) => `${via} of ${from.id}`),
  });
}

export function addUp(counts: readonly Record<string, number>[]) {
  const totals: Record<string, number> = {};
  for (const [name, count] of counts.flatMap((each) => Object.entries(each ?? {})))
    totals[name] = (totals[name] ?? 0) + count;
  return totals;
}
