// What must hold once the faults have stopped and the sweeper has run.
import type { Manifest } from '../../lib/define/manifest.js';
import type { Operations } from '../../lib/engine/model/operations.js';
import { noteDeployment } from '../../lib/engine/runs/deployment.js';
import { BACKFILLS, dueWorkOf, OPEN_BACKFILLS, ofDag, ofStage, WAITERS } from '../../lib/engine/store/layout.js';
import { read, readAll } from '../../lib/engine/store/read.js';
import { deleteCaches } from './caches.js';
import type { Cloud } from './cloud.js';
import type { History } from './deploys.js';
import type { Ledger } from './ledger.js';
import { cellsOf, keyOf, type Node, nameIn } from './model.js';
import { withFirstIds } from './names.js';
import { PartitionChecks } from './partition-checks.js';
import { faultInAge, faultInTable, faultsInSideDags, SIDE } from './side-dags.js';
import type { World } from './world.js';

const TROUBLES = ['failed', 'stale', 'waiting', 'partial', 'missing'] as const;

export class Checks {
  /** How many partitions were found in each state. */
  readonly states: Record<string, number> = {};

  constructor(
    private readonly world: World,
    private readonly cloud: Cloud,
    private readonly ledger: Ledger,
    private readonly history: History,
  ) {}

  private get operations() {
    return this.cloud.operations;
  }

  /** Work that is still to be done. A removed DAG's runs stay as they were, for its return. */
  async leftovers() {
    const { observer, machines } = this.cloud;
    const left = machines.running.map((name) => `the execution ${name}`);
    const present = this.cloud.dagIds;
    const ever = new Set([...present, ...this.history.versions.flat().map(({ id }) => id)]);
    const collections = [
      OPEN_BACKFILLS,
      dueWorkOf(null),
      ...[...ever].map(dueWorkOf),
      ...present.map((id) => ofDag(id).queue),
    ];
    for (const collection of collections)
      if ((await readAll(observer, collection)).length > 0) left.push(collection.pk);
    for (const id of present) if ((await read(observer, ofDag(id).slots))?.running.length) left.push(`a slot of ${id}`);
    for (const { dagId, runId, state } of this.ledger.runs.values())
      if ((state === 'queued' || state === 'running') && present.includes(dagId)) left.push(`the run ${runId}`);
    return left;
  }

  /** After a repair, nothing that has its inputs may be failed, stale or missing. */
  async all(isRepaired: boolean) {
    const { world, ledger, cloud, history } = this;
    const left = await this.leftovers();
    world.check(left.length === 0, `Work is left: ${left.join(', ')}.`);
    for (const [name, publications] of ledger.publications) {
      const [asset] = name.split(' ');
      const mayBeRefused =
        ledger.rejecting.has(asset) || history.formsOf({ id: asset }).length < history.versions.length;
      const isPublished = publications.every(
        ({ eventId }) => ledger.unchanged.has(eventId) || ledger.events.some(({ id }) => id === eventId),
      );
      world.check(
        isPublished || mayBeRefused || !cloud.observer.graph.hasAsset(asset),
        `An event of ${name} was lost.`,
      );
    }
    for (const { runId, state } of ledger.runs.values()) {
      const isTold = cloud.notices.some(({ detail }) => detail.runId === runId);
      world.check(state !== 'failed' || isTold, `Nobody was told that ${runId} failed.`);
    }
    for (const fault of ledger.lineage.faults()) world.check(false, fault);
    const partitions = new PartitionChecks(cloud, ledger, history);
    for (const node of history.dags) {
      const states = await this.agreedStates(node);
      for (const state of isRepaired ? [] : states.values()) this.states[state] = (this.states[state] ?? 0) + 1;
      for (const cell of cellsOf(node)) {
        const fault = await partitions.faultIn(cell, isRepaired ? 'repair' : 'progress');
        world.check(!fault, fault);
      }
    }
    if (isRepaired) return;
    for (const id of cloud.dagIds) await this.checkRunListings(id);
    this.checkParams();
    if (!cloud.observer.graph.hasDag(SIDE.cron)) return;
    for await (const fault of faultsInSideDags(this.operations, ledger)) world.check(false, fault);
    const [root] = history.nodes;
    const fault = history.isSteady(root) && (await faultInTable(this.operations, ledger, root));
    world.check(!fault, fault);
  }

  /** Whatever is said to be good is. */
  async claims() {
    const { world, ledger, cloud, history } = this;
    for (const fault of ledger.lineage.faults()) world.check(false, fault);
    const partitions = new PartitionChecks(cloud, ledger, history);
    for (const node of history.dags) await this.agreedStates(node);
    for (const cell of history.dags.flatMap(cellsOf)) {
      const fault = await partitions.faultIn(cell, 'claims');
      world.check(!fault, fault);
    }
  }

  /** A backfill with params counts no partition as its success that ran without them. */
  private checkParams() {
    const { ledger } = this;
    for (const { id, dagId, params, pass, stages } of ledger.backfills.values()) {
      const own = [...ledger.runs.values()].filter(
        (run) => run.dagId === dagId && ledger.succeeded.has(run.runId) && run.params.by === params?.by,
      );
      const count = own.flatMap(({ partitions }) => partitions).length;
      const { success = 0 } = stages.find((stage) => stage.dagId === dagId) ?? {};
      // A resume accepts what has been mended by hand.
      this.world.check(
        !params || pass > 1 || success <= count,
        `The backfill ${id} counts ${success} successes, and ${count} had its params.`,
      );
    }
  }

  /** The caches stay deleted, so what follows has to do without them too. */
  withoutCaches() {
    return this.changesNothing('Without the caches', () => deleteCaches(this.cloud.observer));
  }

  /** No answer changes, and nothing runs. */
  async changesNothing(what: string, change: () => Promise<void>) {
    const { history, cloud, ledger } = this;
    const answers = async () => {
      const { operations } = cloud;
      const all: unknown[] = [`${ledger.runs.size} runs`];
      for (const id of cloud.dagIds.sort())
        all.push(
          await operations.health(id),
          cloud.observer.graph.dag(id).partitioning && (await operations.partitions(id)),
        );
      for (const node of history.dags) await this.agreedStates(node);
      for (const cell of history.dags.flatMap(cellsOf)) all.push(await operations.explain(cell.node.id, keyOf(cell)));
      return all.map((each) => JSON.stringify(each));
    };
    const before = await answers();
    await change();
    for (const [index, after] of (await answers()).entries())
      this.world.check(after === before[index], `${what}, ${before[index]} became ${after}.`);
  }

  /** History goes, and no partition's state goes with it. */
  async throughExpiry(wait: () => Promise<void>) {
    const { world, history, cloud } = this;
    const states = async () =>
      JSON.stringify(await Promise.all(history.dags.map(async (node) => [...(await this.agreedStates(node))])));
    const before = await states();
    await wait();
    world.check(before === (await states()), 'A state changed as history expired.');
    const fault =
      cloud.observer.graph.hasDag(SIDE.cron) && (await faultInAge(this.operations, this.ledger, cloud.notices));
    world.check(!fault, fault);
    for (const { id } of history.dags)
      world.check((await this.operations.runs(id)).items.length === 0, `Runs of ${id} did not expire.`);
    world.check((await readAll(cloud.observer, BACKFILLS)).length === 0, 'A backfill did not expire.');
  }

  async rejectionsOf(dagId: string) {
    return (await this.operations.rejected({ dagId })).items.map(({ id }) => id);
  }

  /** Gives a function to call once the same backfill has run with nothing else going on. */
  async dryRun(start: (operations: Operations, dryRun: boolean) => ReturnType<Operations['backfill']>) {
    const { world, ledger } = this;
    const plan = await start(this.operations, true).catch(() => null);
    const earlier = new Set([...ledger.runs.keys(), ...ledger.backfills.keys()]);
    // A partition that was waiting for one of its runs then runs by itself.
    const { observer } = this.cloud;
    const stored = await Promise.all(observer.graph.dags.map(({ id }) => readAll(observer, ofDag(id).partitions)));
    const hasWaiters =
      stored.flat().some(({ requests }) => requests.length > 0) || (await readAll(observer, WAITERS)).length > 0;
    return async () => {
      if (hasWaiters) return;
      const whole = [...ledger.runs.values()].filter(
        ({ runId, dagId, backfill }) => !earlier.has(runId) && (backfill || !Object.values(SIDE).includes(dagId)),
      );
      const runs = whole.flatMap((run) => ledger.partsOf(run));
      const done = [...ledger.backfills.values()].find(({ id }) => !earlier.has(id));
      const blocked = (done?.stages ?? []).reduce((sum, stage) => sum + stage.blocked, 0);
      world.check(
        blocked === (plan?.counts.blocked ?? 0),
        `A dry run promised ${plan?.counts.blocked} blocked partitions, and there were ${blocked}.`,
      );
      world.check(
        runs.length + blocked === (plan?.counts.total ?? 0) && whole.length === (plan?.counts.runs ?? 0),
        `A dry run promised ${plan?.counts.runs} runs for ${plan?.counts.total}, and there were ${whole.length} for ${runs.length}.`,
      );
      world.check(
        !plan || (done ? done.state === (blocked > 0 ? 'failed' : 'success') : plan.counts.total === 0),
        `A quiet backfill ended as ${done?.state}.`,
      );
      for (const { dagId, counts, ranges } of (done && plan?.dags) ?? []) {
        const keys = runs.filter((run) => run.dagId === dagId).map(({ partition }) => partition.key);
        const stage = done.stages.find((each) => each.dagId === dagId);
        const notes = stage.blocked > 0 ? await readAll(observer, ofStage(done.id, dagId).notes) : [];
        keys.push(...notes.flatMap(({ state, key }) => (state === 'blocked' ? key : [])));
        const { waiting } = stage;
        const isSame =
          keys.length === counts.total && ranges.every(({ from, to }) => keys.includes(from) && keys.includes(to));
        world.check(
          isSame && waiting === counts.waiting,
          `A dry run promised ${JSON.stringify({ dagId, counts, ranges })}, and got ${keys} with ${waiting} waiting.`,
        );
      }
    };
  }

  /** Sets what `plan` says of these definitions against what `deploy` then does to the partitions. */
  async planOf(manifest: Manifest, deploy: () => void) {
    const troubles = async () => {
      const found = [];
      for (const { id, partitioning } of this.cloud.observer.graph.dags.filter((dag) => dag.partitioning))
        for (const state of ['stale', 'missing'] as const)
          for (const { key } of (await this.operations.partitions(id, { state })).items)
            found.push(`${withFirstIds(id)} ${state} ${partitioning.idOf(partitioning.read(key))}`);
      return found;
    };
    const [plan, before] = [
      JSON.parse(withFirstIds(JSON.stringify(await this.operations.compareWith(manifest)))),
      await troubles(),
    ];
    deploy();
    await noteDeployment(this.cloud.observer);
    const turned = (await troubles()).filter((each) => !before.includes(each));
    for (const id of this.cloud.dagIds.filter((each) => !plan.unknown.join().includes(`"${each}"`))) {
      const { stale = 0, missing = 0 } = plan.partitions.find(({ dagId }) => dagId === id) ?? {};
      const real = ['stale', 'missing'].map(
        (state) => turned.filter((each) => each.startsWith(`${id} ${state} `)).length,
      );
      this.world.check(
        String(real) === String([stale, missing]),
        `A plan gave ${id} ${stale} stale and ${missing} missing, and the deploy ${real}.`,
      );
    }
  }

  /** Each partition's state, which `explain`, `partitions` and `health` must agree on. */
  private async agreedStates(node: Node) {
    const { world, operations } = this;
    const { id } = node;
    const explained = await Promise.all(cellsOf(node).map((cell) => operations.explain(id, keyOf(cell))));
    const health = await operations.health(id);
    const listed = (await operations.partitions(id)).items;
    const describe = (items) => String(items.map(({ key, state }) => `${key} ${state}`).sort());
    const disagree = (other: string) => `Of ${id}, explain says [${describe(explained)}] and ${other}.`;
    const isListed = ({ key, timing }) => timing === 'due' || listed.some((each) => each.key === key);
    world.check(
      describe(listed) === describe(explained.filter(isListed)),
      disagree(`partitions says [${describe(listed)}]`),
    );
    for (const state of TROUBLES) {
      const gaps = explained.filter((each) => each.state === state && each.timing === 'due');
      const filtered = (await operations.partitions(id, { state })).items;
      world.check(
        describe(filtered) === describe(gaps),
        disagree(`the ${state} ones are listed as [${describe(filtered)}]`),
      );
      world.check(health[state] === gaps.length, disagree(`health counts ${health[state]} as ${state}`));
    }
    return new Map(explained.map(({ key, state }) => [nameIn(id, key), state]));
  }

  private async checkRunListings(dagId: string) {
    for (const state of ['queued', 'running', 'success', 'failed', 'cancelled'] as const) {
      const listed = (await this.operations.runs(dagId, { state })).items.map(({ runId }) => runId);
      const real = [...this.ledger.runs.values()].filter((run) => run.dagId === dagId && run.state === state);
      this.world.check(
        String(listed) === String(real.map(({ runId }) => runId).sort()),
        `The ${state} runs of ${dagId} are listed wrongly.`,
      );
    }
  }
}
