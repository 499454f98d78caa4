// Tells other deployments, at least once, what a shared asset's partition has become.

import { clip, quote } from '../../common/text.js';
import { toIso } from '../../common/time.js';
import type { Version } from '../model/version.js';
import type { Withdrawal } from '../model/views.js';
import type { Transaction } from '../store/transaction.js';
import { send } from '../work/messages.js';

const LONGEST_REASON = 2_000;

/** `id` is the place of the event in the asset's log. */
export function shareIfAsked(tx: Transaction, asset: string, id: string, record: Version): void {
  const { engine } = tx;
  if (!engine.sharing?.shared.has(asset)) return;
  const { version, partial, skipped, start, end, segment, metadata = {}, dataVersion = null } = record;
  const partitionKey = record.id === '' ? null : record.key;
  // The assets upstream of this one mean nothing to a consumer, except as words.
  const reasonOf = (cause: Withdrawal): string =>
    cause.asset === asset && cause.key === partitionKey
      ? cause.reason
      : `It was built from ${cause.asset}${cause.key === null ? '' : ` ${quote(cause.key)}`}, which was withdrawn: ${cause.reason}`;
  const origin = {
    deployment: engine.sharing.name,
    version,
    at: toIso(engine.clock.now()),
    partial,
    skipped,
    window: start === null || end === null ? null : { start: toIso(start), end: toIso(end) },
    segment,
    withdrawals: (record.withdrawals ?? [])
      .filter((each) => each.version > 0)
      .map((each) => ({
        version: each.version,
        reason: clip(reasonOf(each), LONGEST_REASON),
      })),
    forgotten: record.isForgotten || undefined,
  };
  send(tx, { type: 'Asset Shared', detail: { id, asset, partitionKey, metadata, dataVersion, origin } });
}
