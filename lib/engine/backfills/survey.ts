import { type DagNode, isConsumer } from '../../define/graph.js';
import type { ParsedKey } from '../../partitions/partitioning.js';
import type { StoredRoute } from '../assets/routes.js';
import { listsItsSources } from '../facts/sources.js';
import { mapVersion } from '../facts/targets.js';
import type { Engine } from '../ports.js';
import { ofAsset, routeAt } from '../store/layout.js';
import { walk } from '../store/read.js';
import type { SourceRef } from '../store/records.js';
import { writeInBatches } from '../store/transaction.js';
import type { Forecast } from './forecast.js';

/** What mapping every stored input of a DAG finds. */
export interface Survey {
  readonly targets: ReadonlyMap<string, ParsedKey>;
  /** Stored inputs that only their mapper could find, by the partition that each leads to. */
  readonly routes: readonly StoredRoute[];
  /** Stored inputs on which a function mapper failed. Any of them might have fed a partition that is asked for. */
  readonly unmapped: readonly SourceRef[];
}

/** A mapper without an inverse has to be given every stored input. So has any, to list partitions that no calendar can. */
export async function surveyInputs({ engine }: Forecast, dag: DagNode, listsTargets: boolean): Promise<Survey> {
  const survey = {
    targets: new Map<string, ParsedKey>(),
    routes: [] as StoredRoute[],
    unmapped: [] as SourceRef[],
  };
  if (!isConsumer(dag)) return survey;
  for (const edge of dag.edges.filter((each) => listsTargets || !listsItsSources(each))) {
    const { asset } = edge;
    for await (const { sk: id, value } of walk(engine, ofAsset(asset).partitions)) {
      const mapped = value.outboxId === '~' ? null : await mapVersion({ consumer: dag, edge }, value);
      if (mapped?.kind === 'failed' && edge.usesFunction) survey.unmapped.push({ asset, id });
      for (const { target } of mapped?.kind === 'routes' ? mapped.targets : []) {
        survey.targets.set(dag.partitioning.idOf(target), target);
        if (!listsItsSources(edge)) survey.routes.push([dag.partitioning.idOf(target), { asset, id }]);
      }
    }
  }
  await saveRoutes(engine, dag.id, survey.routes);
  return survey;
}

export function saveRoutes(engine: Engine, dagId: string, routes: Survey['routes']): Promise<void> {
  return writeInBatches(engine, routes, (tx, [id, source]) => tx.put(routeAt(dagId, id, source), source));
}
