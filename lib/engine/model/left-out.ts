import type { DagNode } from '../../define/graph.js';

/**
 * The DAGs that must not run because of a run, at any depth; `true` for all. A backfill leaves out `dagIds`, and any
 * DAG that has `backfill: false` when its event comes, except `dagId`, which it was asked to run.
 */
export type LeftOut = true | { readonly dagIds: readonly string[]; readonly dagId?: string };

export function isLeftOut({ id, spec }: DagNode, leftOut: LeftOut): boolean {
  return leftOut === true || leftOut.dagIds.includes(id) || (spec.backfill === false && id !== leftOut.dagId);
}
