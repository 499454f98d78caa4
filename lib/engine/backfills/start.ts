import { chunksBySize } from '../../common/collections.js';
import { PartiflowError } from '../../common/errors.js';
import { compareText, quote } from '../../common/text.js';
import { unmappedEntry } from '../assets/deliver-entry.js';
import { addRoutes } from '../assets/routes.js';
import type { Engine } from '../ports.js';
import { newId } from '../store/ids.js';
import { BACKFILLS, chunkKey, OPEN_BACKFILLS, ofStage, placeOf, type Ref } from '../store/layout.js';
import type { BackfillRecord, PlannedRanges } from '../store/records.js';
import { transact, writeInBatches } from '../store/transaction.js';
import { signal } from '../work/due-work.js';
import type { Act } from '../work/history.js';
import type { Foreseen } from './forecast.js';
import type { Plan, StagePlan } from './plan.js';
import { recordOnBackfill } from './progress.js';
import { rangesOf } from './ranges.js';

/** A chunk is rewritten at each visit, so it is kept small. */
const CHUNK_BYTES = 2_000;

export type BackfillOrder = Pick<
  BackfillRecord,
  | 'dagId'
  | 'tag'
  | 'from'
  | 'to'
  | 'reprocess'
  | 'params'
  | 'upstream'
  | 'except'
  | 'downstream'
  | 'reverse'
  | 'maxActiveRuns'
> & { readonly dryRun: boolean };
type Item = readonly [Ref<unknown>, unknown];

/** A dry run, or a backfill with nothing to do, makes the same record and stores nothing. */
export async function startBackfill(
  engine: Engine,
  { dryRun, ...request }: BackfillOrder,
  { stages: plans, ...findings }: Plan,
  act: Act,
): Promise<{ backfill: BackfillRecord; ranges: PlannedRanges[] }> {
  const inOrder = request.reverse && plans.find(({ dag }) => dag.spec.dependsOnPast)?.dag.id;
  if (inOrder) {
    throw new PartiflowError(
      'invalid',
      `The DAG ${quote(inOrder)} has dependsOnPast, so it cannot be built newest first. Leave out "reverse".`,
    );
  }
  const now = engine.clock.now();
  const hasWork = plans.some(({ planned, unmapped }) => planned.length + unmapped.length > 0);
  const backfill: BackfillRecord = {
    ...request,
    ...findings,
    requestedBy: act.attribution,
    id: newId(engine.clock),
    state: hasWork ? 'running' : 'success',
    createdAt: now,
    endedAt: hasWork || dryRun ? null : now,
    pass: 1,
    stage: 0,
    stages: plans.map(({ dag, planned, runs, waiting, unmapped }, index) => {
      const held = (count: Foreseen['heldAs']): number => planned.filter(({ heldAs }) => heldAs === count).length;
      return {
        dagId: dag.id,
        fingerprint: dag.fingerprint,
        planned: planned.length - held('waiting') + unmapped.length,
        runs: dag.spec.partitionsPerRun ? { planned: runs, ended: 0 } : undefined,
        success: 0,
        failed: dryRun ? unmapped.length : 0,
        blocked: dryRun ? held('blocked') : 0,
        // A dependent is counted as waiting when it is visited; the first DAG has no such visit.
        waiting: dryRun ? waiting + held('waiting') : !hasWork || index === 0 ? waiting : 0,
      };
    }),
    active: [],
  };
  const ranges = plans.map(rangesOf);
  if (dryRun || !hasWork) return { backfill, ranges };
  const items = plans.flatMap((plan, index): Item[] => [
    [ofStage(backfill.id, plan.dag.id).ranges, ranges[index]],
    ...itemsOf(engine, backfill.id, plan, index === 0),
  ]);
  for (const { dag, routes } of plans) await addRoutes(engine, dag, routes);
  await writeInBatches(engine, items, (tx, [ref, value]) => tx.put(ref, value));
  // The backfill itself is written last, so a plan that was stored only in part never runs.
  await transact(engine, async (tx) => {
    if (await tx.get(BACKFILLS.at(backfill.id))) return;
    tx.put(BACKFILLS.at(backfill.id), backfill);
    tx.put(OPEN_BACKFILLS.at(backfill.id), true);
    recordOnBackfill(tx, act, backfill, 'Started');
  });
  await signal(engine, { type: 'Backfill Ready', detail: { backfillId: backfill.id } });
  return { backfill, ranges };
}

function* itemsOf(
  { graph }: Engine,
  backfillId: string,
  { dag, planned, asked, unmapped }: StagePlan,
  isFirst: boolean,
): Generator<Item> {
  const { todo, expected } = ofStage(backfillId, dag.id);
  const place = (id: string | undefined): string => placeOf(graph, dag.id, String(id));
  const inOrder = dag.spec.partitionsPerRun
    ? planned.toSorted((a, b) => compareText(place(a.id), place(b.id)))
    : planned;
  for (const chunk of chunksBySize(
    inOrder.map(({ id, isLater, reprocess }) => ({ id, isLater, reprocess })),
    CHUNK_BYTES,
  ))
    yield [(isFirst ? todo : expected).at(chunkKey(place(chunk[0]?.id))), chunk];
  for (const { id, reprocess } of isFirst ? [] : asked) yield [todo.at(place(id)), [{ id, reprocess }]];
  for (const entry of unmapped.map((source) => unmappedEntry(graph, source))) yield [expected.at(entry.id), [entry]];
}
