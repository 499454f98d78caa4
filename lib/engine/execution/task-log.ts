import { inspect } from 'node:util';
import type { JsonObject } from '../../common/json.js';
import { LIMITS } from '../../common/limits.js';
import { clip, formatCount, quote } from '../../common/text.js';
import { toIso } from '../../common/time.js';
import { toJson } from '../../common/to-json.js';
import type { Logger } from '../../define/context.js';
import type { Link, LogLine } from '../model/views.js';
import type { Engine } from '../ports.js';
import type { AttemptRecord, RunRecord, TaskRecord } from '../store/records.js';
import { aboutRun } from '../store/runs.js';
import type { Claim } from './claim.js';
import { uncaptured } from './console-capture.js';

const LONGEST_LINE = 4_000;
/** For the line that says how many were cut. */
const ROOM_FOR_NOTE = 250;
const LONGEST_LABEL = 100;
const WEB_ADDRESS = /^https?:\/\/[^\s\p{C}]{1,2000}$/iu;

export type Notes = Pick<AttemptRecord, 'logs' | 'cutLines' | 'links'>;

/** What a call leaves on its attempt. Every line goes to the host's log, and the newest are kept for `show` and the page. */
export class TaskLog {
  readonly logger: Logger;
  private readonly lines: LogLine[] = [];
  private links: readonly Link[] | undefined;
  private cutLines: number;
  private bytes = 0;

  constructor(
    private readonly engine: Engine,
    { run, task }: Claim,
  ) {
    this.links = task.latest?.links;
    this.cutLines = task.latest?.cutLines ?? 0;
    for (const line of task.latest?.logs ?? []) this.add(line);
    const about = { taskId: task.taskId, index: task.item?.index, ...aboutRun(run) };
    const at =
      (level: LogLine['level']) =>
      (said: string, given?: Record<string, unknown>): void => {
        const message = typeof said === 'string' ? said : inspect(said);
        const fields = given && toFields(given);
        uncaptured(() => engine.log({ level, event: 'task-log', message, ...about, fields }));
        this.keep(level, message, fields);
      };
    this.logger = { info: at('info'), warn: at('warn'), error: at('error') };
  }

  get notes(): Notes {
    return { logs: [...this.lines], cutLines: this.cutLines || undefined, links: this.links };
  }

  /** For a line that reaches the host's log in another way. */
  keep(level: LogLine['level'], text: string, fields?: JsonObject): void {
    const cut = text.length - LONGEST_LINE;
    const message = cut > 0 ? `${clip(text, LONGEST_LINE)} [${formatCount(cut)} more characters were cut]` : text;
    this.add({ at: toIso(this.engine.clock.now()), level, message, ...(fields && { fields }) });
  }

  /** A bad link only warns: a throw just after a job has started would lose the job. */
  link(name: string, url: string): void {
    const label = clip(String(name), LONGEST_LABEL);
    const others = this.links?.filter((each) => each.label !== label) ?? [];
    const refuse = (cause: string): void => this.logger.warn(`The link ${quote(label)} was not kept: ${cause}`);
    if (typeof url !== 'string' || !WEB_ADDRESS.test(url))
      refuse(`${quote(url)} is not an http or https address of up to 2,000 characters.`);
    else if (others.length >= LIMITS.linksPerAttempt)
      refuse(`an attempt keeps ${LIMITS.linksPerAttempt}. Use a label again to replace its link.`);
    else this.links = [...others, { label, url }];
  }

  private add(line: LogLine): void {
    this.lines.push(line);
    this.bytes += sizeOf(line);
    for (; this.bytes > LIMITS.logBytesPerAttempt - ROOM_FOR_NOTE; this.cutLines++)
      this.bytes -= sizeOf(this.lines.shift());
  }
}

export function logEnding(engine: Engine, run: RunRecord, { taskId, state, latest, item }: TaskRecord): void {
  const error = latest?.error ?? null;
  engine.log({
    level: error ? 'warn' : 'info',
    event: 'task-ended',
    message: error
      ? `Attempt ${latest?.attempt} failed: ${error.message}`
      : `${item ? 'Item' : 'Task'} ended: ${state}.`,
    ...aboutRun(run),
    taskId,
    index: item?.index,
    fields: { state, attempt: latest?.attempt ?? null, ...(error && { error }) },
  });
}

function sizeOf(line: LogLine | undefined): number {
  return Buffer.byteLength(JSON.stringify(line));
}

/** Logging never fails a task: what is not JSON is shown as text. */
function toFields(given: Record<string, unknown>): JsonObject {
  try {
    return toJson({ ...given }, 'A log line', LONGEST_LINE) as JsonObject;
  } catch {
    return { fields: clip(inspect(given), LONGEST_LINE) };
  }
}
