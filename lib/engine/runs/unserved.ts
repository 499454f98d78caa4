// A run that starts does the work of its partition's other requests too. These are the exceptions.

import { comesFrom } from '../../define/diamonds.js';
import type { DagNode, Graph } from '../../define/graph.js';
import { inputsOf, outletsOf } from '../../define/links.js';
import { isLeftOut, type LeftOut } from '../model/left-out.js';
import type { Request } from '../model/partition.js';
import type { RunRecord } from '../store/records.js';

/** The requests that still need a run after this one: for their own params, or to reach the DAGs that it leaves out. */
export function unservedBy(graph: Graph, run: RunRecord, requests: readonly Request[]): Request[] {
  const leavesSomeOut = (leftOut: LeftOut | undefined): boolean =>
    leftOut !== undefined && graph.dags.some((dag) => isLeftOut(dag, leftOut) && isDownstream(graph, dag, run.dagId));
  const isPartlyServed = requests.some(isLive) && leavesSomeOut(run.backfill?.downstream === false || run.leavesOut);
  return requests.flatMap((request) => {
    if (request.cause === 'backfill') return request.params ? request : [];
    const isOwed = isPartlyServed && isLive(request) && !leavesSomeOut(request.leavesOut);
    return isOwed ? { ...request, isOwed } : [];
  });
}

function isDownstream(graph: Graph, { spec }: DagNode, producerId: string): boolean {
  const outlets = outletsOf(graph.dag(producerId).spec);
  return inputsOf(spec).some((input) => outlets.some((outlet) => comesFrom(graph, input, outlet)));
}

/** Whether new data or the clock made the request. */
function isLive(request: Request): boolean {
  return request.cause === 'asset' ? request.event !== null : request.cause !== 'needed' && request.cause !== 'manual';
}
