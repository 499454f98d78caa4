import { DAY, HOUR } from '../../lib/common/time.js';
import { localPipelines } from '../../lib/testing.js';
import { ancestorsOf, type Cell, cellsOf, END, FIRST, keyOf, type Node, nameIn, nameOf, ZONES } from './model.js';
import { withFirstIds } from './names.js';
import { defineDags } from './pipelines.js';
import type { Random } from './random.js';

/** The same partitions fail and the same events come, once as time passes and once in backfills. Lists what differs. */
export async function compareLiveWithBackfilled(random: Random, given: readonly Node[]) {
  // Deadlines and `mark-stale` go by when an input comes, which is the very thing that differs. A run of several partitions fails whole.
  const alike = { perRun: 1, deadline: null, onLateData: 'rerun', needsApproval: false, isBackfilled: true } as const;
  const nodes = given.map((node) => ({ ...node, ...alike, past: node.past && ('rerun' as const) }));
  const faulty = new Set(
    nodes
      .flatMap(cellsOf)
      .map(nameOf)
      .filter(() => random.chance(0.12)),
  );
  const dags = defineDags(nodes, {
    async work({ dagRun }) {
      if (faulty.has(nameIn(withFirstIds(dagRun.dagId), dagRun.partitionKey))) throw new Error('It always fails.');
      return {};
    },
    isJobDone: () => true,
    dataVersion: () => String(random.next()),
    names: () => [],
    skips: () => null,
    beforeMapping() {},
  });

  const isRead = (node: Node) =>
    nodes.some(({ edges, reference }) => [...edges, reference].some((input) => input?.from.id === node.id));

  async function statesAfter(isLive: boolean) {
    const local = await localPipelines(dags, { now: new Date(FIRST - ZONES[nodes[0].zone]) });
    for (const cell of nodes.filter((node) => node.source === 'outside' && isRead(node)).flatMap(cellsOf))
      if (!faulty.has(nameOf(cell))) await local.emit(cell.node.id, { partitionKey: keyOf(cell) });
    const roots = isLive ? [] : nodes.filter(({ source }) => source === 'cron' || source === 'catchup');
    // A paused DAG takes no tick, and its backfill's runs are queued before it takes any.
    for (const { id } of roots) await local.pause(id);
    await local.advanceTo(new Date(END + 2 * HOUR));
    for (const { id } of roots) {
      await local.backfill(id, { from: '2026-03-10', to: '2026-03-10', maxActiveRuns: 20 });
      await local.settle();
      await local.resume(id);
      await local.advanceTo(new Date(local.now().getTime() + DAY));
    }
    const cells = nodes.filter(({ source }) => source !== 'outside').flatMap(cellsOf);
    const stateOf = async (cell: Cell) => {
      const { state } = await local.explain(cell.node.id, keyOf(cell));
      // A later run reads a later `latest` partition, which may be partial where the earlier one was not.
      const readsLatest = [cell, ...ancestorsOf(cell)].some(({ node }) => node.reference?.kind === 'latest');
      return `${nameOf(cell)} ${readsLatest && state === 'partial' ? 'built' : state}`;
    };
    return Promise.all(cells.map(stateOf));
  }

  const [live, backfilled] = [await statesAfter(true), await statesAfter(false)];
  return live.flatMap((state, index) =>
    state === backfilled[index] ? [] : `${state} live, but ${backfilled[index]} backfilled.`,
  );
}
