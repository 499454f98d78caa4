// What people asked for, and what that forbids. Each order is named by its `reason`, which the engine hands on.
import type { RunRecord } from '../../lib/engine/store/records.js';
import type { History } from './deploys.js';
import type { Ledger, Part } from './ledger.js';
import type { Node } from './model.js';
import type { World } from './world.js';

type Order =
  /** A rebuild may name no DAG. */
  | {
      readonly kind: 'backfill';
      readonly dagId?: string;
      readonly except?: readonly string[];
      readonly isRange: boolean;
    }
  | { readonly kind: 'trigger'; readonly downstream: boolean }
  | { readonly kind: 'rerun'; readonly from: string };

export class Orders {
  private readonly orders = new Map<string, Order>();
  /** By run id: the order that made it, or that made the run whose event did. */
  private readonly origins = new Map<string, Order>();
  /** By trigger: the run that started for it. */
  private readonly triggered = new Map<Order, string>();
  /** By run id: the task that its last rerun was to repeat. */
  private readonly repeats = new Map<string, { taskId: string; launch: number }>();

  constructor(
    private readonly world: World,
    private readonly ledger: Ledger,
    private readonly history: History,
  ) {}

  /** Returns the reason to give with it. */
  place(order: Order) {
    const reason = `order ${this.orders.size}`;
    this.orders.set(reason, order);
    return reason;
  }

  noteRun(run: RunRecord, before: RunRecord | undefined) {
    const { world, ledger } = this;
    const { runId, dagId, launch } = run;
    const own = this.orders.get((ledger.backfills.get(run.backfill?.id) ?? run).requestedBy?.reason);
    if (!before) {
      const origin = own ?? this.origins.get(run.event?.runId);
      if (origin) this.origins.set(runId, origin);
      const isAskedFor = own?.kind === 'trigger';
      world.check(
        isAskedFor || !this.leavesOut(runId, dagId),
        `${dagId} was to be left out, and got the run ${runId}.`,
      );
    } else if (before.endedAt !== null) {
      const rerun = this.orders.get(run.requestedBy?.reason);
      if (rerun?.kind === 'rerun') this.repeats.set(runId, { taskId: rerun.from, launch });
    }
    if (run.state === 'success') this.checkRepeat(run);
  }

  noteStart({ runId, cause, launch }: Part) {
    const order = this.origins.get(runId);
    if (cause !== 'manual' || launch > 1 || !order) return;
    this.world.check(!this.triggered.has(order), `One trigger ran as ${this.triggered.get(order)} and as ${runId}.`);
    this.triggered.set(order, runId);
  }

  /** Whether the order behind a run keeps that DAG from running because of it. */
  leavesOut(runId: string | null, dagId: string) {
    const order = this.origins.get(runId);
    if (order?.kind === 'trigger') return !order.downstream;
    const node = this.history.formsOf({ id: dagId }).at(-1);
    if (order?.kind !== 'backfill' || !node) return false;
    const isReached = (each: Node): boolean => each.id === order.dagId || followedBy(each).some(isReached);
    const isExcluded = ({ id, isBackfilled }: Node) =>
      id !== order.dagId && (!isBackfilled || order.except?.includes(id));
    const isBehind = (each: Node): boolean =>
      followedBy(each).some(
        (from) => from.id !== order.dagId && isReached(from) && (isExcluded(from) || isBehind(from)),
      );
    return (
      isExcluded(node) || (order.isRange && this.history.isSteady(node) && node.id !== order.dagId && isBehind(node))
    );
  }

  /** Whether the order behind a run may have left that DAG out, by what was stale or deployed when it was given. */
  mayLeaveOut(runId: string | null, node: Node): boolean {
    const run = this.ledger.runs.get(runId);
    // Under `dependsOnPast` an order passes from a partition to the later ones.
    const earlier = [...(run?.cause === 'previous' ? this.ledger.runs.values() : [])].filter(
      ({ dagId, partitions }) => dagId === run.dagId && partitions[0].start < run.partitions[0].start,
    );
    const isLeftOut = [runId, ...earlier.map((each) => each.runId)].some((id) => this.leavesOut(id, node.id));
    return isLeftOut || followedBy(node).some((from) => this.mayLeaveOut(runId, from));
  }

  /** A task behind one that skipped is not called, and a deploy may have taken the task away. */
  private checkRepeat({ runId, plan }: RunRecord) {
    const { taskId, launch } = this.repeats.get(runId) ?? {};
    if (!plan.tasks.some(({ id }) => id === taskId) || this.ledger.skippers.has(runId)) return;
    const isRepeated = this.ledger.calls.some(
      (call) => call.runId === runId && call.taskId === taskId && call.launch >= launch && call.hasSucceeded,
    );
    this.world.check(isRepeated, `The rerun of ${runId} from ${taskId} did not repeat that task.`);
  }
}

/** A newer `latest` version is no change. */
function followedBy({ edges, reference }: Node) {
  return [...edges, ...(reference?.kind === 'asOf' ? [reference] : [])].map(({ from }) => from);
}
