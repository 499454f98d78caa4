import { digest } from '../../common/digest.js';
import { clip } from '../../common/text.js';
import type { PartitionName } from '../../partitions/partitioning.js';
import type { Engine } from '../ports.js';
import { expiry } from '../store/expiry.js';
import { newId } from '../store/ids.js';
import { BACKFILLS, REJECTION_RECEIPTS, REJECTIONS, rejectionsOf } from '../store/layout.js';
import { read } from '../store/read.js';
import type { RejectionRecord, VersionRef } from '../store/records.js';
import { transact } from '../store/transaction.js';
import { send } from './messages.js';

const LONGEST_REASON = 8_000;

/** Only `alarm` raises one, and stays until it is dealt with. `expected` is a key that the user chose to filter out. */
export type Severity = 'alarm' | 'quiet' | 'expected';

type Details = Pick<RejectionRecord, 'asset' | 'partitionKey' | 'reason'> &
  Partial<Pick<RejectionRecord, 'partitionId' | 'dagId' | 'payload'>> & { readonly backfillId?: string };

/** What was refused. The same occasion is recorded once. */
export type Occasion = readonly (string | number | null)[];

/** One version of an asset partition, refused by one consumer or, with `null`, fit for none. */
export function occasionOf(
  { graph }: Engine,
  asset: string,
  partitionId: string | null,
  version: number,
  dagId: string | null,
): Occasion {
  return [graph.assetIds.stored(asset), partitionId, version, dagId && graph.dagIds.stored(dagId)];
}

export function reject(engine: Engine, occasion: Occasion, details: Details, severity: Severity): Promise<void> {
  const { asset, partitionKey, partitionId = null, dagId = null, payload = null } = details;
  const reason = clip(details.reason, LONGEST_REASON);
  const receipt = REJECTION_RECEIPTS.at(digest(occasion));
  const expected = severity === 'expected';
  return transact(engine, async (tx) => {
    if (await tx.get(receipt)) return;
    const id = newId(engine.clock);
    const record = { id, at: engine.clock.now(), asset, partitionKey, partitionId, dagId, reason, expected, payload };
    tx.put(receipt, id, expiry(engine));
    tx.put(REJECTIONS.at(id), record, severity === 'alarm' ? undefined : expiry(engine));
    if (severity !== 'alarm') return;
    // Not guarded, since every run of the backfill rewrites it. It delivers its events before it ends.
    const backfill = details.backfillId === undefined ? undefined : await tx.get(BACKFILLS.at(details.backfillId));
    const counter = backfill?.state === 'running' ? backfill : undefined;
    if (counter) tx.put(rejectionsOf(counter).at(id), dagId && engine.graph.dagIds.stored(dagId), expiry(engine));
    send(tx, {
      type: 'Event Rejected',
      detail: { id, asset, partitionKey, dagId, reason, ...(counter && { backfillId: counter.id }) },
    });
  });
}

/** `undefined` if there was none, or it has been replayed or dismissed. */
export async function rejectionOn(engine: Engine, occasion: Occasion): Promise<RejectionRecord | undefined> {
  const id = await read(engine, REJECTION_RECEIPTS.at(digest(occasion)));
  return id ? read(engine, REJECTIONS.at(id)) : undefined;
}

/** After this, a new refusal on the same occasion is recorded again. */
export function forgetOccasion(engine: Engine, occasion: Occasion): Promise<void> {
  return transact(engine, async (tx) => tx.delete(REJECTION_RECEIPTS.at(digest(occasion))));
}

export type Unmapped = VersionRef & Pick<PartitionName, 'key'>;

/** A consumer's mapper has refused a version. */
export function rejectUnmapped(
  engine: Engine,
  dagId: string,
  { asset, id, key, version }: Unmapped,
  reason: string,
  { isFiltered, backfillId }: { readonly isFiltered?: boolean; readonly backfillId?: string } = {},
): Promise<void> {
  const details = { asset, partitionKey: key, partitionId: id, dagId, reason, backfillId };
  return reject(engine, occasionOf(engine, asset, id, version, dagId), details, isFiltered ? 'expected' : 'alarm');
}
