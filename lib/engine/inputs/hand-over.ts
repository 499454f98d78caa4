import { memoize } from '../../common/collections.js';
import type { Edge, Link } from '../../define/graph.js';
import type { ParsedKey, PartitionName } from '../../partitions/partitioning.js';
import type { Engine } from '../ports.js';
import type { Arrival } from '../reconcile/arrival.js';
import { toInput } from '../reconcile/loaders/input-records.js';
import { Sources } from '../reconcile/loaders/sources.js';
import { preloadArrival, reconcile } from '../reconcile/reconcile.js';
import { ofDag } from '../store/layout.js';
import { type Version, withdrawalOf } from '../store/versions.js';

/** `version` is a promise, so that the consumer's records are read while the asset partition is being written. */
export function handToConsumer(
  engine: Engine,
  { consumer, edge }: Link,
  name: PartitionName,
  targets: readonly Pick<Arrival, 'target' | 'memberIds'>[],
  version: Promise<Version & Pick<Arrival, 'isUnchanged' | 'isOvertaken'>>,
  about: Pick<Arrival, 'backfill' | 'publisher' | 'isReplay'>,
): Promise<void> {
  const [first] = targets;
  if (!first) return Promise.resolve();
  const keys = targets.map(({ target }): ParsedKey => target);
  // Neighbouring windows share most of their members, so those are read once for all.
  const sources = memoize(async (each: Edge): Promise<Sources> => {
    const loaded = new Sources(each);
    await loaded.load(engine, keys, each === edge ? name.id : undefined);
    return loaded;
  }, consumer.edges.length);
  return reconcile(engine, consumer, async (tx) => {
    const preload = async (): Promise<unknown> => {
      await preloadArrival(tx, consumer, first.target, { asset: edge.asset, id: name.id }, !about.backfill);
      const stored = await tx.get(ofDag(consumer.id).partitions.at(consumer.partitioning.idOf(first.target)));
      return stored || !first.memberIds || Promise.all(consumer.edges.map(sources));
    };
    const [input] = await Promise.all([version.then((each) => toInput(edge.asset, name, each)), preload()]);
    const { isUnchanged, isOvertaken } = await version;
    return (input.version === 0 ? [] : targets).map(({ target, memberIds }) => ({
      kind: 'arrival',
      isUnchanged: isUnchanged && !withdrawalOf(input),
      isOvertaken,
      target,
      input,
      memberIds,
      sources: memberIds ? sources : undefined,
      ...about,
    }));
  });
}
