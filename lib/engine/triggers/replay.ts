import { messageOf, PartiflowError } from '../../common/errors.js';
import { quote } from '../../common/text.js';
import { directLooks } from '../assets/listings.js';
import { mapStored } from '../facts/targets.js';
import type { Engine } from '../ports.js';
import { commitAll } from '../runs/changes.js';
import { REJECTIONS } from '../store/layout.js';
import { read } from '../store/read.js';
import type { RejectionRecord } from '../store/records.js';
import { transact } from '../store/transaction.js';
import { type Act, subjectOf } from '../work/history.js';
import { PLAIN_OUTBOX } from '../work/outbox.js';
import { forgetOccasion, occasionOf } from '../work/rejections.js';
import { acceptEvent } from './external-events.js';
import { acceptSharedEvent, isSubscribed } from './shared-events.js';

export async function replayRejection(engine: Engine, id: string, act?: Act): Promise<RejectionRecord> {
  const rejection = await findRejection(engine, id);
  const refuse = (reason: unknown): never => {
    throw new PartiflowError('invalid', `It was rejected again, and stays listed. ${messageOf(reason)}`);
  };
  const { asset, dagId, partitionId, payload } = rejection;
  if (isSubscribed(engine, payload)) await acceptSharedEvent(engine, payload);
  else if (asset === null || dagId === null || partitionId === null) {
    await acceptEvent(engine, payload, id, async (reason) => refuse(reason), act);
  } else {
    const found = await mapStored(engine, dagId, { asset, id: partitionId });
    if (!found) return refuse(`The DAG ${quote(dagId)} no longer takes this partition of ${quote(asset)}. Dismiss it.`);
    const { input, mapped } = found;
    if (mapped.kind !== 'routes') return refuse(mapped.reason);
    // The mapper may fail again, in one of these looks or a later one.
    await forgetOccasion(engine, occasionOf(engine, asset, partitionId, input.version, dagId));
    const news = {
      outbox: { ...PLAIN_OUTBOX, kind: 'outbox', asset },
      name: input,
      receipt: { partitionId, version: input.version },
    } as const;
    await commitAll(
      engine,
      await directLooks(engine, { ...news, mapped: async () => mapped }, engine.graph.dag(dagId)),
    );
  }
  return remove(engine, rejection, 'Replayed', act);
}

export async function dismissRejection(engine: Engine, id: string, act: Act): Promise<RejectionRecord> {
  return remove(engine, await findRejection(engine, id), 'Dismissed', act);
}

async function remove(engine: Engine, rejection: RejectionRecord, verb: string, act?: Act): Promise<RejectionRecord> {
  const { id, asset, dagId, partitionKey } = rejection;
  const summary = `${verb} the rejected event ${id}${asset === null ? '' : ` of ${subjectOf(asset, partitionKey)}`}.`;
  // A malformed event may name anything as its asset.
  const known = asset !== null && engine.graph.hasAsset(asset) ? asset : undefined;
  await transact(engine, async (tx) => {
    tx.delete(REJECTIONS.at(id));
    act?.record(tx, { summary, asset: known, dagIds: dagId === null ? [] : [dagId] });
  });
  return rejection;
}

async function findRejection(engine: Engine, id: string): Promise<RejectionRecord> {
  const rejection = await read(engine, REJECTIONS.at(id));
  if (rejection) return rejection;
  throw new PartiflowError(
    'not-found',
    `There is no rejected event ${quote(id)}. Take an id from the list of rejected events.`,
  );
}
