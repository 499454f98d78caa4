// Whether one partition within a diamond has yet to pass a change on.

import { uniqueBy } from '../../common/collections.js';
import { type Diamond, siblingsOf } from '../../define/diamonds.js';
import type { Graph } from '../../define/graph.js';
import type { Hold } from '../model/holds.js';
import { isBusy, isMarkedSkipped, type Partition } from '../model/partition.js';
import { type Changes, type Input, mayLackChanges, type ReadInput, sourceKey } from '../model/version.js';
import { readBuild } from '../store/builds.js';
import { BACKFILLS, dueWorkOf, partitionAt } from '../store/layout.js';
import { startOver, type Transaction } from '../store/transaction.js';
import { buildOf } from './address.js';
import type { Chains } from './chains.js';
import { readOutlets } from './own-records.js';
import { holdOn, type Produced } from './reloads.js';

/** What one search through a diamond has to go by. */
export interface Search {
  readonly diamond: Diamond;
  /** All the changes that the inputs of the diamond's last DAG have. */
  readonly newest: Changes;
  readonly chains: Chains;
  /** The versions that the search has come to. */
  readonly seen: Set<string>;
  /** The search has gone on to earlier partitions of the chains. */
  readonly isEarlier?: boolean;
}

/** `sources` are the partition's current inputs within the diamond. */
export async function lagOf(
  tx: Transaction,
  search: Search,
  produced: Produced,
  sources: readonly Input[],
): Promise<Hold[]> {
  const { dag, partition } = produced;
  const { claimedBy } = partition;
  if (claimedBy && (await tx.get(BACKFILLS.at(claimedBy)))?.state === 'running')
    return [{ kind: 'backfill', id: claimedBy }];
  const state = stateOf(partition);
  if (state && (await owesOwnChange(tx, search, produced))) return [holdOn(produced, 'upstream', state)];
  const read = await inputsDealtWith(tx, produced);
  const versions = new Map(read.map((input) => [sourceKey(input), input.version]));
  const unread = sources.filter((source) => versions.get(sourceKey(source)) !== source.version);
  if (unread.length > 0) {
    const hold = state ? holdOn(produced, 'upstream', state) : await eventOnItsWay(tx, produced, unread);
    if (hold) return [hold];
  }
  const isBehind =
    !isMarkedSkipped(partition) &&
    (mixesVersions(tx.engine.graph, search, produced, read, unread) ||
      (await search.chains.isBehind(tx, dag, partition)));
  return isBehind ? [holdOn(produced, 'upstream', 'behind')] : [];
}

/** A partition that is short of a `latest` or `asOf` input is not about to run, although it has been asked to. */
function stateOf(partition: Partition): 'busy' | 'failed' | null {
  const lacksReference = !partition.active && partition.wait?.hold?.kind === 'reference';
  if (isBusy(partition) && !lacksReference) return 'busy';
  return partition.outcome === 'failed' ? 'failed' : null;
}

/** The last run has dealt with what it read once it has published, or has ended well without that. */
function hasDealt({ partition: { active, last, outcome }, input }: Produced): boolean {
  return active?.started ? input.outboxId > String(last?.since) : outcome !== 'failed';
}

async function inputsDealtWith(tx: Transaction, produced: Produced): Promise<readonly ReadInput[]> {
  const { dag, partition } = produced;
  const build = hasDealt(produced) ? partition.last : partition.built;
  const record = build && (await readBuild((ref) => tx.peek(ref), buildOf(dag.id, partition.id, build)));
  return record?.inputs ?? [];
}

/** For a partition that is busy or has failed: a change that none of its inputs shows. */
async function owesOwnChange(tx: Transaction, search: Search, produced: Produced): Promise<boolean> {
  const { dag, partition } = produced;
  // An earlier partition of a chain holds only for a change: one that it passes on when its run ends, or lacks.
  const holdsChain =
    dag.spec.dependsOnPast &&
    (!search.isEarlier ||
      (partition.active?.started && hasDealt(produced)) ||
      (await search.chains.isBehind(tx, dag, partition)));
  return holdsChain || (!hasDealt(produced) && owesOutlet(tx, search, produced));
}

/** Whether a later build than this version's has published another of the diamond's assets. */
async function owesOutlet(tx: Transaction, { diamond }: Search, { dag, partition, input }: Produced): Promise<boolean> {
  if (!siblingsOf(tx.engine.graph, input.asset).some((asset) => diamond.assets.has(asset))) return false;
  return (await readOutlets(tx, dag, partition.id)).some(
    ({ asset, outboxId, stoodOn }) =>
      diamond.assets.has(asset) && outboxId > input.outboxId && stoodOn?.buildId !== input.stoodOn?.buildId,
  );
}

/** An event that has yet to tell the partition of one of these inputs. */
async function eventOnItsWay(
  tx: Transaction,
  { dag, partition }: Produced,
  unread: readonly Input[],
): Promise<Hold | undefined> {
  const announced = unread.map((source) => ({ ...source, workId: source.lateOutboxId ?? source.outboxId }));
  for (const { asset, workId, stoodOn } of uniqueBy(announced, (each) => each.workId)) {
    const owner = stoodOn?.dagId ?? null;
    if (await tx.get(dueWorkOf(owner).at(workId))) return { kind: 'event', asset, owner, workId };
  }
  // The event may have reached the partition since that was read.
  if ((await tx.peek(partitionAt(dag.id, partition.id)))?.cache?.progress !== partition.cache?.progress)
    throw startOver();
  return undefined;
}

/** An unread input mixes versions only if it replaces one that was read, with a change that came another way too. */
function mixesVersions(
  graph: Graph,
  { newest }: Search,
  { dag, input }: Produced,
  read: readonly ReadInput[],
  unread: readonly Input[],
): boolean {
  const lacked = mayLackChanges(input.changes, newest).flatMap((origin) => [origin, ...siblingsOf(graph, origin)]);
  const placeOf = (each: Input | ReadInput): string =>
    dag.references.some(({ asset }) => asset === each.asset) ? each.asset : sourceKey(each);
  const places = new Set(unread.length > 0 ? read.map(placeOf) : []);
  return unread.some((source) => places.has(placeOf(source)) && lacked.some((origin) => source.changes?.[origin]));
}
