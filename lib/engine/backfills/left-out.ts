// The DAGs that a backfill would reach and must not run.
import { unique } from '../../common/collections.js';
import { followedInputs } from '../../define/diamonds.js';
import type { DagNode, Graph } from '../../define/graph.js';
import { inputsOf } from '../../define/links.js';
import type { LeftOut } from '../model/left-out.js';
import type { LeftOutDag } from '../model/views.js';
import type { BackfillRecord } from '../store/records.js';
import type { Reach } from './plan.js';

/** `null` if neither the DAG nor the backfill rules it out. */
export function exclusionOf({ id, spec }: DagNode, { dagId, except = [] }: Reach): LeftOutDag | null {
  if (id === dagId || (spec.backfill !== false && !except.includes(id))) return null;
  return { dagId: id, cause: except.includes(id) ? 'except' : 'option' };
}

export function findLeftOut(graph: Graph, isAsked: (dag: DagNode) => boolean, reach: Reach): LeftOutDag[] {
  const running = new Set<string>();
  const leftOut = new Map<string, LeftOutDag>();
  for (const dag of graph.dags) {
    const producers = reach.downstream ? followedInputs(dag).flatMap((asset) => graph.asset(asset).producers) : [];
    const [before] = dag.id === reach.dagId ? [] : producers.flatMap((id) => leftOut.get(id) ?? []);
    if (!producers.some((id) => running.has(id)) && !before && !isAsked(dag)) continue;
    const own =
      exclusionOf(dag, reach) ??
      (before && ({ dagId: dag.id, cause: 'behind', behind: before.behind ?? before.dagId } as const));
    if (own) leftOut.set(dag.id, own);
    else running.add(dag.id);
  }
  return [...leftOut.values()];
}

/** What a backfill's runs hand on. No event reaches a DAG whose producers are all left out, so that goes unlisted. */
export function leftOutBy(graph: Graph, { except = [], leftOut = [], stages }: BackfillRecord): LeftOut {
  const ids = new Set(leftOut.map(({ dagId }) => dagId).filter((id) => graph.hasDag(id)));
  const mayCome = (asset: string): boolean => graph.asset(asset).producers.some((id) => !ids.has(id));
  const reached = [...ids].filter((id) => inputsOf(graph.dag(id).spec).some(mayCome));
  const named = stages.find(({ dagId }) => graph.hasDag(dagId) && graph.dag(dagId).spec.backfill === false);
  return { dagIds: unique([...except, ...reached]), dagId: named?.dagId };
}
