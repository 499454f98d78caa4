import { required } from '../../common/collections.js';
import type { PartitionName } from '../../partitions/partitioning.js';
import { haveSameWindow, nameIn } from '../model/partition.js';
import type { AssetShared } from '../model/shared-assets.js';
import type { Withdrawal } from '../model/views.js';
import type { Engine } from '../ports.js';
import { expiry } from '../store/expiry.js';
import { newId } from '../store/ids.js';
import { assetPartitionOf, indexPrefix, ofAsset, ofDag, receiptOf } from '../store/layout.js';
import type { AssetPartitionRecord, Outbox, Receipt } from '../store/records.js';
import type { Transaction } from '../store/transaction.js';
import { rankOf, type Version, WITHDRAWALS_KEPT, withdrawalOf } from '../store/versions.js';
import { commitTogether } from '../work/commit-together.js';
import { mirrored } from './mirror.js';
import { shareIfAsked } from './share.js';

export const UNKEYED: PartitionName = { id: '', key: '', start: null, end: null, segment: null };

export interface AssetUpdate {
  readonly outboxId: string;
  readonly outbox: Omit<Outbox, 'entries'>;
  readonly eventId: string;
  readonly partition: PartitionName | null;
  /** Set if it is newer news from the deployment that shares the asset. */
  readonly shared?: AssetShared['detail'];
}

/** An event's receipt, and whether its asset partition has moved on since. */
export type Published = Receipt & { readonly isOvertaken?: boolean };

/** Every run of a DAG without partitions publishes the same record, so these are committed together. */
export async function publishTogether(engine: Engine, { outbox, ...rest }: AssetUpdate): Promise<Published> {
  const { asset } = outbox;
  const own = { outbox: { ...outbox, entries: undefined }, ...rest };
  let receipt: Published | undefined;
  const shared = {
    name: `asset#${asset}`,
    preload: (tx: Transaction, { eventId, outbox }: AssetUpdate) => tx.get(receiptOf(asset, outbox.dagId, eventId)),
    async apply(tx: Transaction, update: AssetUpdate): Promise<void> {
      const result = await publish(tx, update);
      if (update === own) receipt = result;
    },
  };
  await commitTogether(engine, shared, () => [own]);
  return required(receipt, 'a receipt');
}

/** Gives the asset partition a new version, or withdraws the one that it has, and logs that. Once per event id. */
export async function publish(tx: Transaction, update: AssetUpdate): Promise<Published> {
  const { engine } = tx;
  const { outboxId, outbox, eventId, partition, shared } = update;
  const { asset, dagId, namedBy } = outbox;
  const ref = assetPartitionOf(asset, partition?.id ?? '');
  const receiptRef = receiptOf(asset, dagId, eventId);
  const [known, previous] = await Promise.all([tx.get(receiptRef), tx.get(ref)]);
  if (known) return { isOvertaken: rankOf(previous) > rankOf(known), ...withMetadata(known, outbox) };
  const record = shared
    ? mirrored(previous, partition ?? UNKEYED, outboxId, shared)
    : (outbox.kind === 'withdrawal' ? withdrawn : published)(previous, update);
  const isUnchanged = rankOf(record) === rankOf(previous) || undefined;
  const replaced = previous && !haveSameWindow(previous, record) ? nameIn(previous) : undefined;
  const { version, partial, skipped, withdrawals } = record;
  // Most receipts need no copy of what their outbox holds.
  const metadata = record.metadata === metadataOf(outbox) ? undefined : (record.metadata ?? {});
  const partitionId = partition?.id ?? null;
  const follows = previous && previous.version < version - 1 ? previous.version : undefined;
  const receipt = {
    partitionId,
    outboxId,
    replaced,
    follows,
    isUnchanged,
    version,
    partial,
    skipped,
    metadata,
    withdrawals,
  };
  tx.put(ref, record);
  tx.put(receiptRef, receipt, expiry(engine));
  if (partition && dagId !== null && namedBy !== undefined && outbox.kind === 'outbox')
    tx.put(ofDag(dagId).named(namedBy, asset).at(partition.id), partition.key);
  if (!isUnchanged) logEvent(tx, update, record);
  return withMetadata(receipt, outbox);
}

function metadataOf({ metadata }: AssetUpdate['outbox']): Version['metadata'] {
  return Object.keys(metadata).length > 0 ? metadata : undefined;
}

function withMetadata(receipt: Receipt, outbox: AssetUpdate['outbox']): Receipt {
  const metadata = receipt.metadata ?? metadataOf(outbox);
  return metadata === receipt.metadata ? receipt : { ...receipt, metadata };
}

function published(previous: AssetPartitionRecord | undefined, update: AssetUpdate): AssetPartitionRecord {
  const { outboxId, outbox } = update;
  const { partial, skipped, dataVersion, repairs } = outbox;
  const version = (previous?.version ?? 0) + 1;
  const name = update.partition ?? UNKEYED;
  // A build whose outbox was delayed must not hide the one that followed it, nor its own withdrawal.
  if (previous && previous.outboxId > outboxId) {
    const withdrawal = withdrawalOf(previous);
    if (previous.dataVersion !== undefined && !withdrawal) return previous;
    return withdrawal ? withWithdrawal({ ...previous, version }, withdrawal) : { ...previous, version };
  }
  const isRepaired = previous && repairs && !withdrawalOf(previous) && previous.outboxId < String(outbox.runId);
  const before = isRepaired ? withWithdrawal(previous, repairs) : previous;
  if (before && dataVersion !== undefined && before.dataVersion === dataVersion && !withdrawalOf(before)) {
    if (haveSameWindow(before, name) && (partial || !before.partial)) return { ...before, outboxId };
  }
  const { hasUnindexedEvents, withdrawals } = (before?.version ? before : undefined) ?? {};
  const metadata = metadataOf(outbox);
  // Spreads come last here and on the other hot paths: Node 20 is slow to add properties to a literal that opens with one.
  return {
    outboxId,
    hasUnindexedEvents,
    version,
    partial,
    skipped,
    metadata,
    dataVersion,
    withdrawals,
    origin: previous?.origin,
    ...nameIn(name),
  };
}

function withdrawn(previous: AssetPartitionRecord | undefined, update: AssetUpdate): AssetPartitionRecord {
  const { outboxId, outbox, partition } = update;
  const { asset, dagId, cause } = outbox;
  const isOvertaken = previous !== undefined && previous.outboxId > outboxId;
  // A person's word is not delayed, so only another machine's clock can make it look so.
  if (isOvertaken && dagId !== null) return previous;
  const current = previous ?? { version: 0, partial: false, skipped: false, ...(partition ?? UNKEYED) };
  const record = { ...current, outboxId: isOvertaken ? previous.outboxId : outboxId };
  if (withdrawalOf(record) || record.skipped) return record;
  return withWithdrawal(record, { asset, key: partition ? record.key : null, reason: '', ...cause });
}

function withWithdrawal(record: AssetPartitionRecord, withdrawal: Withdrawal): AssetPartitionRecord {
  const earlier = (record.withdrawals ?? []).filter(({ version }) => version > 0).slice(1 - WITHDRAWALS_KEPT);
  return { ...record, withdrawals: [...earlier, { ...withdrawal, version: record.version }] };
}

function logEvent(
  tx: Transaction,
  { outbox, eventId: id, partition, shared }: AssetUpdate,
  record: AssetPartitionRecord,
): void {
  const { engine } = tx;
  const { asset, dagId, runId, metadata, dataVersion } = outbox;
  const { version, partial, skipped } = record;
  const records = ofAsset(asset);
  const [partitionId, partitionKey] = [partition?.id ?? null, partition?.key ?? null];
  // A producer's events keep its order, by which `latest` chooses among keys that are not times.
  const [position, at, expiresAt] = [shared?.id ?? newId(engine.clock), engine.clock.now(), expiry(engine)];
  const withdrawn = withdrawalOf(record) ?? undefined;
  const event = { id, partitionId, partitionKey, at, dagId, runId, metadata, version, partial, skipped };
  tx.put(records.events.at(position), { dataVersion, withdrawn, ...event }, expiresAt);
  if (partition) tx.put(records.eventsByPartition.at(indexPrefix(partition.id) + position), true, expiresAt);
  if (engine.graph.referrersOf(asset).length > 0) tx.put(records.head, true);
  shareIfAsked(tx, asset, position, record);
  tx.afterCommit(() =>
    engine.log({
      level: withdrawn ? 'warn' : 'info',
      event: withdrawn ? 'asset-withdrawn' : 'asset-published',
      message: withdrawn ? `Withdrew ${asset}: ${withdrawn.reason}` : `Published ${asset}.`,
      dagId: dagId ?? undefined,
      runId: runId ?? undefined,
      partitionKey,
      fields: { asset, version },
    }),
  );
}
