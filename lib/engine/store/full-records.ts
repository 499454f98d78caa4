import type { Full } from '../../common/full.js';
import type { AttemptRecord, RunRecord, TaskRecord } from './records.js';

export function fullRun(run: RunRecord): Full<RunRecord> {
  return {
    dagId: run.dagId,
    runId: run.runId,
    partition: run.partition,
    span: run.span,
    isGathering: run.isGathering,
    ds: run.ds,
    cause: run.cause,
    event: run.event,
    backfill: run.backfill,
    awaitedBy: run.awaitedBy,
    used: run.used,
    params: run.params,
    state: run.state,
    runAt: run.runAt,
    startedAt: run.startedAt,
    endedAt: run.endedAt,
    launch: run.launch,
    taskIds: run.taskIds,
    plan: run.plan,
    kept: run.kept,
    restarts: run.restarts,
    hasMixedCode: run.hasMixedCode,
    revision: run.revision,
    partial: run.partial,
    isTainted: run.isTainted,
    outboxes: run.outboxes,
    repairs: run.repairs,
    stopping: run.stopping,
    draining: run.draining,
    formerPools: run.formerPools,
    isWithdrawn: run.isWithdrawn,
    error: run.error,
  };
}

export function fullTask(task: TaskRecord): Full<TaskRecord> {
  return {
    taskId: task.taskId,
    launch: task.launch,
    state: task.state,
    failures: task.failures,
    latest: task.latest && fullAttempt(task.latest),
    holder: task.holder,
    notBefore: task.notBefore,
    job: task.job,
    letsContinue: task.letsContinue,
    polling: task.polling,
    keySeed: task.keySeed,
    ticket: task.ticket,
    list: task.list,
    item: task.item,
    outboxes: task.outboxes,
  };
}

function fullAttempt(attempt: AttemptRecord): Full<AttemptRecord> {
  return {
    attempt: attempt.attempt,
    state: attempt.state,
    startedAt: attempt.startedAt,
    endedAt: attempt.endedAt,
    error: attempt.error,
    logs: attempt.logs,
    cutLines: attempt.cutLines,
    links: attempt.links,
    keySeed: attempt.keySeed,
    orphan: attempt.orphan,
  };
}
