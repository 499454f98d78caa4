// Nothing tells the engine of a deploy. It notices one by finding another version of the definitions on record.
import { mapInParallel } from '../../common/collections.js';
import type { DagNode } from '../../define/graph.js';
import type { Engine } from '../ports.js';
import { DEPLOYED_VERSION, DEPLOYMENT, ofDag } from '../store/layout.js';
import { readMany } from '../store/read.js';
import type { DeployedDag, DeployedVersion } from '../store/records.js';
import { Prerequisite, type Transaction, transact } from '../store/transaction.js';
import { adoptionOf, digestOf, stampOf } from './loaders/stamps.js';

/** Records that these definitions are at work, if others were before. */
export async function noteDeployment(engine: Engine): Promise<DeployedVersion> {
  const { graph, clock } = engine;
  return transact(engine, async (tx) => {
    const before = await tx.get(DEPLOYED_VERSION);
    if (before?.version === graph.version) return before;
    const generation = (before?.generation ?? 0) + 1;
    const earlier = new Map((await tx.get(DEPLOYMENT))?.dags.map((dag) => [dag.id, dag]));
    const dags = await mapInParallel(graph.dags, async (dag): Promise<DeployedDag> => {
      const known = earlier.get(dag.id);
      const [own, adopted] = [digestOf(graph, dag), before ? known?.adopted : await adoptionOf(engine, dag)];
      return { id: dag.id, digest: own, since: known?.digest === own ? known.since : generation, adopted };
    });
    const removed = [...new Set([...(before?.removed ?? []), ...earlier.keys()])].filter((id) => !graph.hasDag(id));
    const isUpgrade = (!before && (await hasBeenAtWork(engine, dags))) || undefined;
    const deployed = { version: graph.version, generation, deployedAt: clock.now(), removed, isUpgrade };
    tx.put(DEPLOYED_VERSION, deployed);
    tx.put(DEPLOYMENT, { generation, dags });
    return deployed;
  });
}

/** Format 1 put no deploy on record, but it left builds, or at least the watermarks of a sweep. */
async function hasBeenAtWork(engine: Engine, dags: readonly DeployedDag[]): Promise<boolean> {
  const watermarks = dags.map(({ id }) => ofDag(id).watermarks);
  return dags.some(({ adopted }) => adopted) || (await readMany(engine, watermarks)).length > 0;
}

export async function stampIn(tx: Transaction, dag: DagNode): Promise<string> {
  const deployed = await tx.get(DEPLOYED_VERSION);
  const stamp = deployed && (await stampOf(tx.engine, dag, deployed));
  if (stamp) return stamp;
  throw new Prerequisite(() => noteDeployment(tx.engine));
}
