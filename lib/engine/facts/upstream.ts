// Finds what is still on its way through a diamond to one partition. It goes up only from inputs that may lack a change
// which another input has, and stops at the nearest partition that is going to pass that change on.

import { mapInParallel, unique, uniqueBy } from '../../common/collections.js';
import { type Diamond, diamondOf, followedInputs, isBuiltFrom } from '../../define/diamonds.js';
import type { DagNode } from '../../define/graph.js';
import { currentInputs, type Facts, type Lag } from '../model/facts.js';
import { type Hold, isPartitionHold } from '../model/holds.js';
import { isBusy, isMarkedSkipped, type Partition } from '../model/partition.js';
import { type Changes, type Input, joinChanges, mayLackChanges, sourceKey, withdrawalOf } from '../model/version.js';
import { readBuild } from '../store/builds.js';
import { newId } from '../store/ids.js';
import { BACKFILLS, dueWorkOf, partitionAt } from '../store/layout.js';
import { startOver, Transaction } from '../store/transaction.js';
import { type Address, addressOfStored, buildOf } from './address.js';
import { loadChoices } from './references.js';
import { findReloads, holdOn, type Produced, readProducers } from './reloads.js';
import { loadMatches } from './sources.js';

export async function findLag(tx: Transaction, facts: Facts): Promise<Omit<Lag, 'unready'>> {
  const { graph, clock } = tx.engine;
  const readAt = newId(clock);
  const diamond = diamondOf(graph, facts.dag);
  const inputs = currentInputs(facts).filter((input) => !withdrawalOf(input));
  const produced = await readProducers(tx, inputs);
  const reloads = await findReloads(tx, produced);
  const lagging = diamond && reloads.length === 0 ? await trace(tx, diamond, inputs, produced) : reloads;
  return { lagging, depth: diamond?.depth ?? 1, readAt };
}

/** It has been asked to run, and is short of a `latest` or `asOf` input. */
function lacksReference({ active, wait }: Partition): boolean {
  return !active && wait?.hold?.kind === 'reference';
}

async function trace(
  tx: Transaction,
  diamond: Diamond,
  inputs: readonly Input[],
  direct: readonly Produced[],
): Promise<Hold[]> {
  const { graph } = tx.engine;
  const newest = joinChanges(inputs.filter(({ asset }) => diamond.assets.has(asset)).map(({ changes }) => changes));
  const isWithin = ({ asset }: Input): boolean => graph.asset(asset).producers.some((id) => diamond.dags.has(id));
  const mayLag = (input: Input): boolean =>
    isWithin(input) && mayLackChanges(input.changes, newest).some((origin) => isBuiltFrom(graph, input.asset, origin));
  const seen = new Set<string>();
  const found: Hold[] = [];
  // Under `dependsOnPast` a change also moves along the partitions, which no input shows.
  const hasChains = ({ asset }: Input): boolean => diamond.chained.has(asset);
  for (let level = direct.filter(({ input }) => mayLag(input) || hasChains(input)); level.length > 0; ) {
    const above: Input[] = [];
    const ofDags = unique(level.map(({ dag }) => dag)).filter(({ id }) => diamond.dags.has(id));
    for (const dag of ofDags) {
      const own = uniqueBy(
        level.filter((each) => each.dag === dag),
        ({ partition }) => partition.id,
      );
      for (const [produced, sources] of await withSources(tx, dag, own, diamond)) {
        found.push(...(await lagOf(tx, produced, sources, newest)));
        above.push(
          ...sources.filter((each) => (mayLag(each) || hasChains(each)) && seen.size < seen.add(sourceKey(each)).size),
        );
      }
      if (found.some((hold) => !isPartitionHold(hold) || hold.state !== 'behind')) return found;
    }
    level = await readProducers(tx, above);
    // A run that has ended may have yet to deliver its version.
    found.push(...(await findReloads(tx, level)).filter(({ kind }) => kind === 'event'));
  }
  return found;
}

/** Each partition with its current inputs within the diamond. */
async function withSources(
  tx: Transaction,
  dag: DagNode,
  all: readonly Produced[],
  { assets }: Diamond,
): Promise<[Produced, Input[]][]> {
  const addresses = all.map(({ partition }) => addressOfStored(dag, partition));
  const matches = await loadMatches(
    tx,
    dag,
    addresses.flatMap(({ parsed }) => (parsed ? [parsed] : [])),
  );
  const followed = followedInputs(dag).filter((asset) => assets.has(asset));
  const choosesOne = followed.some((asset) => !dag.edges.some((edge) => edge.asset === asset));
  // A guard for each of them would not fit in the commit.
  const unguarded = new Transaction(tx.engine);
  return mapInParallel([...all.entries()], async ([index, produced]) => {
    const references = choosesOne ? await loadChoices(unguarded, addresses[index] as Address) : [];
    const inputs = currentInputs({ matches: matches[index] ?? [], references });
    return [produced, inputs.filter(({ asset }) => followed.includes(asset))];
  });
}

async function lagOf(tx: Transaction, produced: Produced, sources: readonly Input[], newest: Changes): Promise<Hold[]> {
  const { dag, partition } = produced;
  const { id, outcome, last, built, active, claimedBy } = partition;
  const isGoingToRun = isBusy(partition) && !lacksReference(partition);
  const state = isGoingToRun ? 'busy' : outcome === 'failed' ? 'failed' : null;
  if (claimedBy && (await tx.get(BACKFILLS.at(claimedBy)))?.state === 'running')
    return [{ kind: 'backfill', id: claimedBy }];
  if (dag.spec.dependsOnPast && state) return [holdOn(produced, 'upstream', state)];
  // A run has dealt with what it read once it has published, or has ended well without that.
  const hasDealt = active?.started ? produced.input.outboxId > String(last?.since) : outcome !== 'failed';
  const dealtWith = hasDealt ? last : built;
  const read = dealtWith ? await readBuild((ref) => tx.peek(ref), buildOf(dag.id, id, dealtWith)) : undefined;
  const versions = new Map(read?.inputs.map((input) => [sourceKey(input), input.version]));
  const unread = sources.filter((source) => versions.get(sourceKey(source)) !== source.version);
  if (unread.length === 0) return [];
  if (state) return [holdOn(produced, 'upstream', state)];
  for (const { asset, outboxId: workId, stoodOn } of uniqueBy(unread, ({ outboxId }) => outboxId)) {
    const owner = stoodOn?.dagId ?? null;
    if (await tx.get(dueWorkOf(owner).at(workId))) return [{ kind: 'event', asset, owner, workId }];
  }
  // The event may have reached it since it was read.
  if ((await tx.peek(partitionAt(dag.id, id)))?.cache?.progress !== partition.cache?.progress) throw startOver();
  const lacked = mayLackChanges(produced.input.changes, newest);
  const isReplacing = (source: Input): boolean =>
    dag.references.some(({ asset }) => asset === source.asset)
      ? read?.inputs.some(({ asset }) => asset === source.asset) === true
      : versions.has(sourceKey(source));
  // A change mixes versions only if it has reached another of the inputs.
  const mixes = (source: Input): boolean => isReplacing(source) && lacked.some((origin) => source.changes?.[origin]);
  const isBehind = !isMarkedSkipped(partition) && unread.some(mixes);
  return isBehind ? [holdOn(produced, 'upstream', 'behind')] : [];
}
