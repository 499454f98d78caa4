// With nothing else going on, a person adopts the whole evening, and then one source is corrected.
import type { Checks } from './checks.js';
import type { Cloud } from './cloud.js';
import type { History } from './deploys.js';
import type { Ledger } from './ledger.js';
import { type Cell, cellsOf, keyOf, nameIn, nameOf, sourcesOf } from './model.js';
import { withFirstIds } from './names.js';
import { PartitionChecks } from './partition-checks.js';
import type { World } from './world.js';

/** The last window of an outside asset lasts until the next evening. */
const EVERYTHING = { from: '2026-03-10', to: '2026-03-11T21:00' };

interface Scene {
  readonly world: World;
  readonly cloud: Cloud;
  readonly ledger: Ledger;
  readonly history: History;
  readonly checks: Checks;
  settle(options?: { approves: boolean }): Promise<void>;
}

export async function adoptAndCorrect(scene: Scene) {
  const { world, cloud, ledger, history, checks, settle } = scene;
  const cells = history.dags.flatMap(cellsOf);
  const partitions = new PartitionChecks(cloud, ledger, history);
  const ranSinceAdoption = watchRuns(scene);
  cloud.command((operations) => operations.adopt(EVERYTHING));
  await settle({ approves: false });
  await checks.claims();
  const built: Cell[] = [];
  for (const cell of cells) {
    const { state, reason } = await cloud.operations.explain(cell.node.id, keyOf(cell));
    if (state === 'built') built.push(cell);
    const isBad = [cell, ...sourcesOf(cell)].some((each) => partitions.dependencies.hasBeenWithdrawn(each));
    // It leaves withdrawn data alone, so a repair of that goes on.
    world.check(isBad || !ranSinceAdoption().includes(nameOf(cell)), `An adoption started a run of ${nameOf(cell)}.`);
    // It neither gives nor overrules an approver's answer.
    const wasAsked = cloud.notices.some(
      ({ type, detail }) =>
        type === 'Approval Needed' && withFirstIds(nameIn(detail.dagId, detail.partitionKey)) === nameOf(cell),
    );
    const isBeforeApprover =
      (cell.node.needsApproval && /person to approve it|person declined it/.test(reason)) ||
      (wasAsked && reason.includes('waits for the partition before it'));
    world.check(
      ['built', 'partial', 'skipped'].includes(state) || isBad || isBeforeApprover || !history.isSteady(cell.node),
      `${nameOf(cell)} is ${state} after an adoption. (${reason})`,
    );
  }
  await settle();

  const source = world.random.pick(history.nodes.filter(({ edges }) => edges.length === 0).flatMap(cellsOf));
  if (world.violations.length > 0 || built.length < cells.length) return;
  const ranSinceCorrection = watchRuns(scene);
  const [{ id }, partitionKey] = [source.node, keyOf(source)];
  cloud.command((operations) =>
    operations[source.node.source === 'outside' ? 'emit' : 'trigger'](id, { partitionKey }),
  );
  await settle();
  const ran = ranSinceCorrection();
  for (const cell of cells.filter(({ node }) => history.isSteady(node))) {
    const sources = [cell, ...sourcesOf(cell)];
    const count = ran.filter((name) => name === nameOf(cell)).length;
    const isReached = sources.some((each) => nameOf(each) === nameOf(source));
    world.check(
      count === 0 || isReached,
      `A correction of ${nameOf(source)} ran ${nameOf(cell)}, which it does not feed.`,
    );
    const follows = sources.every(({ node }) => node.onLateData === 'rerun' && node.past !== 'mark-stale');
    const fault = await partitions.faultIn(cell, follows ? 'repair' : 'claims');
    world.check(!fault, `After an adoption and a correction of ${nameOf(source)}, ${fault}`);
  }
}

/** Gives the names of the pipeline's partitions that have started a run from now on. */
function watchRuns({ ledger, history }: Scene) {
  const earlier = new Set(ledger.runs.keys());
  return () =>
    [...ledger.runs.values()]
      .filter(
        ({ runId, dagId, startedAt }) =>
          !earlier.has(runId) && startedAt && history.dags.some(({ id }) => id === dagId),
      )
      .flatMap(({ dagId, partitions }) => partitions.map(({ key }) => nameIn(dagId, key)));
}
