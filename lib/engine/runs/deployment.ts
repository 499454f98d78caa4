// Nothing tells the engine of a deploy. It notices one by finding another version of the definitions on record.

import { mapInParallel, unique } from '../../common/collections.js';
import { digest } from '../../common/digest.js';
import { formatCount } from '../../common/text.js';
import type { DagNode } from '../../define/graph.js';
import { storedIdOf } from '../../define/renames.js';
import { listsItsSources } from '../facts/sources.js';
import { digestOf, readVersion, shardOf, stampOf } from '../facts/stamps.js';
import type { Engine } from '../ports.js';
import { DEPLOYED_VERSION, DEPLOYMENT_SHARDS, deployedDagsAt, RENAMES, versionCopyAt } from '../store/layout.js';
import { beginMigration } from '../store/migrations/indexes.js';
import { read } from '../store/read.js';
import type { DeployedDag, DeployedVersion } from '../store/records.js';
import { renamesUnder } from '../store/renames.js';
import { Prerequisite, type Transaction, transact } from '../store/transaction.js';
import { doLater } from '../work/due-work.js';
import { Act } from '../work/history.js';

/** Records that these definitions are at work, if others were before. */
export async function noteDeployment(engine: Engine): Promise<DeployedVersion> {
  const { graph, clock } = engine;
  return transact(engine, async (tx) => {
    const before = await tx.get(DEPLOYED_VERSION);
    if (before?.version === graph.version) return before;
    const renames = await renamesUnder(engine);
    if (graph.hasRenames) tx.put(RENAMES, renames);
    const generation = (before?.generation ?? 0) + 1;
    const shards = Array.from({ length: DEPLOYMENT_SHARDS }, (_, shard) => deployedDagsAt(shard));
    const stored = await mapInParallel(shards, async (ref) => (before ? read(engine, ref) : undefined));
    const earlier = new Map(stored.flatMap((shard) => shard?.dags ?? []).map((dag) => [dag.id, dag]));
    const dags = graph.dags.map((dag): DeployedDag => {
      const id = storedIdOf(dag.spec);
      const [known, own] = [earlier.get(id), digestOf(graph, dag)];
      return known?.digest === own ? known : { id, digest: own, since: generation, changedAt: before && clock.now() };
    });
    const generations = shards.map((ref, shard) => {
      const own = dags.filter(({ id }) => shardOf(id) === shard);
      if (digest(own) === digest(stored[shard]?.dags ?? [])) return stored[shard]?.generation ?? 0;
      tx.put(ref, { generation, dags: own });
      return generation;
    });
    const removed = unique([...(before?.removed ?? []), ...earlier.keys()]).filter((id) => !graph.hasDag(id));
    const deployed = { version: graph.version, generation, deployedAt: clock.now(), removed, shards: generations };
    tx.put(DEPLOYED_VERSION, deployed);
    for (const shard of shards.keys()) tx.put(versionCopyAt(shard), { version: graph.version, shards: generations });
    const changed = dags.filter(({ since }) => since === generation).map(({ id }) => id);
    const gone = [...earlier.keys()].filter((id) => !graph.hasDag(id)).length;
    const summary = `Deployed version ${graph.version.slice(0, 8)} of the definitions, with ${formatCount(dags.length)} ${dags.length === 1 ? 'DAG' : 'DAGs'}${gone > 0 ? `; ${formatCount(gone)} removed` : ''}.`;
    // The caller only happens to be the first to meet these definitions.
    new Act({ clock }, 'deploy').record(tx, { summary, dagIds: changed });
    const migration = await beginMigration(
      engine,
      graph.dags.filter(({ spec }) => !earlier.has(storedIdOf(spec))),
      earlier.size === 0,
    );
    if (migration) doLater(tx, migration);
    const unlisted = graph.dags.filter(
      (dag, index) => dags[index]?.since === generation && !dag.edges.every(listsItsSources),
    );
    if (before && unlisted.length > 0) doLater(tx, { kind: 'map', dagIds: unlisted.map(({ id }) => id), edge: 0 });
    return deployed;
  });
}

/** Any writer puts its definitions on record, since what a partition has cached holds for one stamp only. */
export async function stampIn(tx: Transaction, dag: DagNode): Promise<string> {
  const stamp = await stampOf(tx.engine, dag, await readVersion(tx));
  if (stamp) return stamp;
  throw new Prerequisite(() => noteDeployment(tx.engine));
}
