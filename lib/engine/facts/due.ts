// Which of a DAG's partitions ought to exist by now.
import type { DagNode, Edge, Graph } from '../../define/graph.js';
import { targetsOf } from '../../partitions/mapping/mapping.js';
import { type Bounds, UNBOUNDED } from '../../partitions/time/timeline.js';

/** Gaps count from the start date or, without one, from first deployment. */
export function firstDue({ schedule, partitioning }: DagNode, deployedAt: number): number {
  const timeline = partitioning?.timeline;
  if (!timeline) return -Infinity;
  if (Number.isFinite(timeline.bounds.first)) return timeline.bounds.first;
  return schedule ? schedule.startFor(timeline.calendar.next(deployedAt - schedule.delay)) : deployedAt;
}

export function dueBounds(
  graph: Graph,
  dag: DagNode,
  deployedAt: number,
  now: number,
  byAsset?: Map<string, number>,
): Bounds {
  return dag.partitioning?.timeline
    ? { first: firstDue(dag, deployedAt), last: latestDue(graph, dag, now, byAsset) }
    : UNBOUNDED;
}

/** A consumer's partition is due once an input of it is or, if that cannot be known, once its window has ended. */
export function latestDue(graph: Graph, dag: DagNode, now: number, byAsset: Map<string, number> = new Map()): number {
  if (dag.schedule) return dag.schedule.latestDue(now);
  const { partitioning } = dag;
  const calendar = partitioning?.timeline?.calendar;
  if (!partitioning || !calendar) return now;
  const ofAsset = (id: string): number => {
    const { schedule, producers } = graph.asset(id);
    const timed = producers.map((each) => graph.dag(each)).filter((each) => each.partitioning?.timeline);
    const latest =
      byAsset.get(id) ??
      schedule?.latestDue(now) ??
      Math.max(...timed.map((each) => latestDue(graph, each, now, byAsset)));
    byAsset.set(id, latest);
    return latest;
  };
  const through = (edge: Edge): number => {
    const { from, exact } = edge.mapping;
    const [start] = exact && !edge.usesFunction ? (from.timeline?.nearby(ofAsset(edge.asset), 1, true) ?? []) : [];
    const reached = start === undefined ? -Infinity : latestTarget(edge, start);
    return reached === -Infinity ? calendar.floor(now) - 1 : Math.min(now, reached);
  };
  // One that reads later periods is not due before those have ended.
  const settled = dag.edges.map(({ mapping }) =>
    mapping.settledBy ? calendar.floor(mapping.settledBy(now)) - 1 : Infinity,
  );
  return Math.min(Math.max(...dag.edges.map(through)), ...settled);
}

/** The start of the latest partition that the sources which start at this time are known to reach. */
export function latestTarget({ mapping }: Edge, start: number): number {
  let latest = -Infinity;
  for (const source of mapping.from.keysAt(start))
    for (const target of targetsOf(mapping, source)) latest = Math.max(latest, mapping.to.timeOf(target));
  return latest;
}
