import type { Withdrawal } from '../../model/views.js';
import { ofAsset } from '../../store/layout.js';
import type { Transaction } from '../../store/transaction.js';
import { withdrawalOf } from '../../store/versions.js';

/** Why a partition's version of one of these outlets is withdrawn, if the cause lies in that version itself. */
export async function ownWithdrawal(
  tx: Transaction,
  outlets: readonly string[],
  id: string,
): Promise<Withdrawal | null> {
  const withdrawalIn = async (asset: string): Promise<Withdrawal | null> => {
    const ref = ofAsset(asset).partitions.at(id);
    const stored = await tx.get(ref);
    tx.guard(ref);
    // The withdrawal of one that has no version leaves no trace in the first, so nothing would tell of its end.
    const withdrawal = stored?.version ? withdrawalOf(stored) : null;
    return withdrawal?.asset === asset && withdrawal.key === stored?.key ? withdrawal : null;
  };
  return (await Promise.all(outlets.map(withdrawalIn))).find(Boolean) ?? null;
}
