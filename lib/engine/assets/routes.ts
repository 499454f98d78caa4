// A mapper without an inverse cannot name a partition's inputs. Routes record which stored input has led where.

import { mapInParallel } from '../../common/collections.js';
import { MINUTE } from '../../common/time.js';
import { type DagNode, isConsumer, type Link } from '../../define/graph.js';
import { readPartitions } from '../facts/read-members.js';
import { listsItsSources } from '../facts/sources.js';
import { mapVersion } from '../facts/targets.js';
import type { Engine } from '../ports.js';
import { ofAsset, routeAt } from '../store/layout.js';
import { read, walk } from '../store/read.js';
import type { SourceRef, Work } from '../store/records.js';
import { Transaction, writeInBatches } from '../store/transaction.js';
import { doLater, endPage } from '../work/due-work.js';

const VERSIONS_PER_PAGE = 500;
/** A function that hangs takes seconds for each key. */
const TIME_PER_PAGE: number = MINUTE / 2;

/** The id of a partition, and an input that leads to it. */
export type StoredRoute = readonly [string, SourceRef];

/** A partition that learns of an input is looked at, since no event tells it. */
export async function addRoutes(engine: Engine, dag: DagNode, routes: readonly StoredRoute[]): Promise<void> {
  const ids = routes.map(([id]) => id);
  const recorded = await readPartitions(new Transaction(engine), dag, ids);
  const added = await mapInParallel(routes, async ([id, source]) =>
    recorded.has(id) && (await read(engine, routeAt(dag.id, id, source))) ? [] : { id, source },
  );
  await writeInBatches(engine, added.flat(), (tx, { id, source }) => {
    tx.put(routeAt(dag.id, id, source), source);
    if (recorded.has(id)) doLater(tx, { kind: 'look', dagId: dag.id, id });
  });
}

/** After a deploy, a stored input may lead to a partition that it has never reached. */
export async function mapAgain(engine: Engine, workId: string, work: Extract<Work, { kind: 'map' }>): Promise<void> {
  const { graph } = engine;
  const [dagId = '', ...dagIds] = work.dagIds;
  const dag = graph.hasDag(dagId) ? graph.dag(dagId) : undefined;
  const edge = dag?.edges.filter((each) => !listsItsSources(each))[work.edge];
  if (!dag || !edge || !isConsumer(dag))
    return endPage(engine, workId, dagIds.length > 0 ? { kind: 'map', dagIds, edge: 0 } : null);
  const after = await mapPage(engine, { consumer: dag, edge }, work.after);
  await endPage(engine, workId, { ...work, edge: work.edge + (after === undefined ? 1 : 0), after });
}

/** Gives the id of the last version, unless there are no more. */
async function mapPage(engine: Engine, link: Link, after: string | undefined): Promise<string | undefined> {
  const { consumer, edge } = link;
  // Code that cannot be loaded must not pass for a mapper that leads nowhere.
  if (edge.usesFunction) await edge.prepare();
  const until = engine.clock.now() + TIME_PER_PAGE;
  const routes: StoredRoute[] = [];
  let count = 0;
  let last: string | undefined;
  for await (const { sk: id, value } of walk(engine, ofAsset(edge.asset).partitions, { after })) {
    const mapped = await mapVersion(link, value);
    for (const { target } of mapped?.kind === 'routes' ? mapped.targets : [])
      routes.push([consumer.partitioning.idOf(target), { asset: edge.asset, id }]);
    if (++count < VERSIONS_PER_PAGE && engine.clock.now() < until) continue;
    last = id;
    break;
  }
  await addRoutes(engine, consumer, routes);
  return last;
}
