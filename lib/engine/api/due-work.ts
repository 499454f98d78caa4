import { recordChecks } from '../assets/checks.js';
import { deliverOutbox } from '../assets/deliver.js';
import { mapAgain } from '../assets/routes.js';
import { withdrawDependents } from '../assets/withdraw.js';
import type { Engine } from '../ports.js';
import { lookAt } from '../runs/changes.js';
import { announceSuccess } from '../runs/reports.js';
import { rejoinPartitions } from '../runs/spans.js';
import { wake } from '../runs/wake.js';
import { migratePage } from '../store/migrations/indexes.js';
import type { DueWork } from '../store/records.js';
import { writeInBatches } from '../store/transaction.js';
import { advanceAdoption } from '../triggers/adoptions.js';
import { namesUnknownAsset, settleExternalEvent } from '../triggers/external-events.js';
import { doLater, endPage, finishDueWork, mayAwaitUpdate } from '../work/due-work.js';
import { sendDue } from '../work/messages.js';

/** Does stored work, or a page of it. What waits for an update to end is left for the next sweep. */
export async function doWork(engine: Engine, dagId: string | null, { id, work, createdAt }: DueWork): Promise<unknown> {
  if (work.kind === 'outbox') return deliverOutbox(engine, dagId, id);
  if (work.kind === 'send') return sendDue(engine, dagId, id, work.message);
  if (work.kind === 'checks' && dagId !== null) return recordChecks(engine, dagId, id, work);
  // A task could put anything among its own DAG's work.
  if (dagId !== null) return finishDueWork(engine, dagId, id);
  switch (work.kind) {
    case 'wake':
      return wake(engine, id, work);
    case 'look':
      await lookAt(engine, work.dagId, [work]);
      return finishDueWork(engine, null, id);
    case 'withdraw':
      return withdrawDependents(engine, id, work);
    case 'adopt':
      return advanceAdoption(engine, id, work.adoptionId);
    case 'rejoin':
      return rejoinPartitions(engine, id, work.dagId, work.runId);
    case 'announce':
      return announceSuccess(engine, id, work);
    case 'outside-event':
      if (namesUnknownAsset(engine, work.payload) && mayAwaitUpdate(engine, createdAt)) return;
      await settleExternalEvent(engine, work.payload, work.deliveryId);
      return finishDueWork(engine, null, id);
    case 'map':
      return mayAwaitUpdate(engine, createdAt) || mapAgain(engine, id, work);
    case 'migrate': {
      const { partitions, withdrawals, rest } = await migratePage(engine, work);
      await writeInBatches(engine, withdrawals, doLater);
      if (partitions) await lookAt(engine, partitions.dagId, partitions.looks);
      return endPage(engine, id, rest);
    }
  }
}
