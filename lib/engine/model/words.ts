// Says why a partition is in its state, and what would change that.

import { unique } from '../../common/collections.js';
import { asSentence, formatCount, quote, shellQuote } from '../../common/text.js';
import { formatZoned } from '../../common/zoned-time.js';
import { type Hold, isPartitionHold, type PartitionHold } from './holds.js';
import type { Reason } from './reasons.js';
import type { Attribution, PartitionOfAsset, PartitionOfDag, RunSummary, Withdrawal } from './views.js';

const NAMED = 3;
const BUILT: Readonly<Record<Extract<Reason, { kind: 'built' }>['how'], string>> = {
  run: 'Its run succeeded.',
  mark: 'It was marked as built.',
  adoption: 'It was adopted as built.',
  inputs: 'It was built from the newest version of each input.',
};
const SKIPPED: Readonly<Record<Extract<Reason, { kind: 'skipped' }>['how'], string>> = {
  mark: 'It was marked as skipped, so its consumers go on without it.',
  continue: 'Its run skipped its work, and told its consumers to go on without it.',
  run: "Its run skipped its work and published nothing, so its consumers wait for it. If they should go on, mark it as skipped, or call skip(reason, { downstream: 'continue' }).",
};
const PREVIOUS: Readonly<Record<PartitionHold['state'], string>> = {
  busy: 'is running or has yet to',
  failed: 'failed',
  unbuilt: 'has not been built',
  withdrawn: 'is withdrawn',
  behind: 'is stale',
};

/** The names behind the reasons. A verdict goes without them, since it takes a look at every input to learn them. */
export interface Particulars {
  /** In which times are given. */
  readonly zone: string;
  readonly missing: readonly PartitionOfAsset[];
  readonly changed: readonly PartitionOfAsset[];
  /** Inputs that its last build went without. */
  readonly added: readonly PartitionOfAsset[];
  readonly lost: readonly PartitionOfAsset[];
  readonly partial: readonly PartitionOfAsset[];
  readonly withdrawn: readonly PartitionOfAsset[];
  readonly blockedBy: readonly PartitionOfDag[];
  /** Partitions that published an input, and have had a run fail since. */
  readonly failedInputs: readonly PartitionOfDag[];
  /** Partitions that published an input, and are stale themselves. */
  readonly staleInputs: readonly PartitionOfDag[];
  /** Lacking inputs whose events have no key. */
  readonly unkeyed: readonly string[];
  /** The deployment that each subscribed asset comes from. */
  readonly sources?: ReadonlyMap<string, string>;
  /** The DAG that it waits for in the end, if that is paused. */
  readonly paused: string | null;
  readonly markedBy?: Attribution;
  /** The newest run that failed or was cancelled. */
  readonly failedRun: Pick<RunSummary, 'state' | 'error'> | undefined;
}

export function toWords(reasons: readonly Reason[], particulars: Particulars): string {
  const { blockedBy, failedInputs, staleInputs, paused } = particulars;
  const named = (partitions: readonly PartitionOfDag[]): string =>
    list(partitions, ({ dagId, key }) => `${dagId} ${quote(key)}`);
  return [
    ...reasons.map((reason, index) => sentenceFor(reason, particulars, reasons.slice(0, index))),
    ...describeSources(reasons, particulars),
    ...(paused === null ? [] : [`The DAG ${paused} is paused. Resume it.`]),
    ...(blockedBy.length > 0 ? [`It is blocked by the failure of ${named(blockedBy)}.`] : []),
    ...(failedInputs.length > 0 ? [`The last run of ${named(failedInputs)} failed, so that input may be bad.`] : []),
    ...(staleInputs.length > 0 ? [`Its input from ${named(staleInputs)} is itself stale.`] : []),
  ].join(' ');
}

/** Where to ask about the inputs that hold it up. */
function describeSources(reasons: readonly Reason[], { sources, withdrawn, partial, changed }: Particulars): string[] {
  const lacking = reasons.flatMap((reason) => {
    if (reason.kind === 'held') return reason.hold.kind === 'reference' ? reason.hold.asset : [];
    return reason.kind === 'input-missing' ? reason.asset : [];
  });
  const assets = unique([...lacking, ...[...withdrawn, ...partial, ...changed].map(({ asset }) => asset)]);
  return assets.flatMap((asset) => (sources?.has(asset) ? `The asset ${asset} comes from ${sources.get(asset)}.` : []));
}

/** Why a run cannot go ahead, as a sentence. */
export function describeHold(hold: Hold): string {
  switch (hold.kind) {
    case 'previous':
      return `It waits for the partition before it, ${quote(hold.key)}, which ${PREVIOUS[hold.state]}.`;
    case 'upstream':
      return `It waits for ${nameOfHolder(hold)}, which ${hold.state === 'failed' ? 'failed on' : 'has yet to finish with'} the same change, so that it never runs on mixed versions.`;
    case 'reload':
      return hold.state === 'failed'
        ? `It waits for ${nameOfHolder(hold)}, whose reload broke off and may have left a hole. ${hold.key === '' ? 'Run that again' : 'Rerun or mark that'}. If its task is atomic, give the task onFailure: 'keep'.`
        : `It waits for ${nameOfHolder(hold)}, whose reload is under way.`;
    case 'after':
      return `It runs after ${nameOfHolder(hold)}, which ${PREVIOUS[hold.state]}.`;
    case 'approval':
      return 'It waits for a person to approve it.';
    case 'event':
      return `It waits for an event of ${hold.asset} to reach every consumer.`;
    case 'backfill':
      return `It waits for the backfill ${hold.id}, which is rebuilding what it depends on.`;
    case 'reference':
      if (hold.withdrawal)
        return `It waits for a new version of ${hold.asset}, ${since(hold.withdrawal)}${wayBack(hold)}`;
      return `It waits for ${hold.how === 'asOf' ? `a partition of ${hold.asset} that starts no later than its own` : `a first version of ${hold.asset}`}.`;
  }
}

function nameOfHolder({ dagId, key }: PartitionHold): string {
  return key === '' ? dagId : `${dagId} ${quote(key)}`;
}

function wayBack({ asset, key }: Extract<Hold, { kind: 'reference' }>): string {
  const command = ['partiflow', 'invalidate', asset, key, '--forget'].map(shellQuote).join(' ');
  return key === '' ? '' : ` If that key was a mistake, go back to the one before it (${command}).`;
}

export function describeWithdrawnInput(withdrawal: Withdrawal, named: readonly PartitionOfAsset[] = []): string {
  return `It waits for a new version of ${inputs(named) || 'an input'}, ${since(withdrawal)}`;
}

/** With a space before it, or empty if nothing is known. */
function describeAttribution({ by, reason }: Partial<Attribution> = {}): string {
  if (!by) return reason ? ` The reason: ${asSentence(reason)}` : '';
  return reason ? ` ${quote(by)} did so: ${asSentence(reason)}` : ` ${quote(by)} did so.`;
}

function since({ asset, key, reason, by }: Withdrawal): string {
  return `since ${asset}${key === null ? '' : ` ${quote(key)}`} was withdrawn${by ? ` by ${quote(by)}` : ''}: ${asSentence(reason)}`;
}

function sentenceFor(reason: Reason, particulars: Particulars, earlier: readonly Reason[]): string {
  const time = (millis: number): string => formatZoned(particulars.zone, millis);
  switch (reason.kind) {
    case 'queued':
      return `Its run is queued for one of the DAG's ${reason.maxActiveRuns} slots.`;
    case 'paused':
      return 'Its run is queued, because the DAG is paused. Resume the DAG.';
    case 'running':
      return `Its run is in progress.${reason.hasNewerInputs ? ' An input has changed since that started.' : ''}`;
    case 'built':
      return BUILT[reason.how] + describeAttribution(particulars.markedBy);
    case 'skipped':
      return SKIPPED[reason.how] + describeAttribution(particulars.markedBy);
    case 'failed':
      return `${describeFailure(particulars)} It runs again when rerun, backfilled or given a new input.`;
    case 'partial':
      return particulars.partial.length > 0 && particulars.missing.length === 0
        ? `It was built from partial inputs: ${inputs(particulars.partial)}.`
        : 'It was built without all its inputs.';
    case 'input-changed':
      return `An input has changed since it was built${particulars.changed.length > 0 ? `: ${inputs(particulars.changed)}` : ''}.`;
    case 'input-added':
      return `It was built without ${inputs([...particulars.added, ...particulars.missing]) || 'an input'}, which it reads now. Mark it as built to accept that.`;
    case 'mixed':
      return describeMix(reason.lagging);
    case 'awaits-events':
      return 'It runs when its condition holds over new events.';
    case 'input-lost':
      return `It was built from ${inputs(particulars.lost) || 'inputs'}, which it would no longer read.`;
    case 'past-changed':
      return 'A partition before it has been built again since.';
    case 'code-changed':
      return `It was built under ${describeCode(reason.was)}, and the DAG has ${describeCode(reason.is)}. Mark it as built to accept that.`;
    case 'withdrawn':
      return `Its data counts as bad, ${since(reason.withdrawal)}`;
    case 'built-from-withdrawn':
      return `It was built from bad data and is withdrawn too, ${since(reason.withdrawal)}`;
    case 'input-withdrawn':
      return earlier.some((each) => 'withdrawal' in each && since(each.withdrawal) === since(reason.withdrawal))
        ? `It waits for a new version of ${inputs(particulars.withdrawn)}.`
        : describeWithdrawnInput(reason.withdrawal, particulars.withdrawn);
    case 'held':
      return describeHold(reason.hold);
    case 'released':
      return 'Its run is about to start.';
    case 'window-changed':
      return reason.window
        ? `It was built for another window, from ${time(reason.window.start)} to ${time(reason.window.end)}, before a deploy changed its calendar. Mark it as built to accept that.`
        : 'Its time was built as other partitions, before a deploy changed its calendar. Mark it as built to accept that.';
    case 'mapping-failed':
      return `Its inputs are in doubt, because ${reason.asset} ${quote(reason.key)} can no longer be mapped. ${asSentence(reason.reason)}`;
    case 'input-missing':
      return describeLack(reason, particulars);
    case 'waiting':
      return 'It is waiting for inputs.';
    case 'rebuildable':
      return 'Rebuild the stale partitions, or trigger this one.';
    case 'unrequested':
      return 'Its inputs exist, but none has started it: they came before this DAG or its mapper did, or from a backfill, or are still on their way. Backfill it.';
    case 'declined':
      return `A person declined it.${describeAttribution(reason.by)} A correction or a trigger asks again. If it is never to run, mark it as skipped.`;
    case 'never-run':
      return 'It has never run.';
    case 'never-triggered':
      return 'Nothing has run for this key. Trigger it.';
    case 'tick-ahead':
      return `It is not due yet: it runs at ${time(reason.runAt)}.`;
    case 'tick-missed':
      return `It was due at ${time(reason.runAt)}, but never ran: ${reason.isPaused ? 'the DAG is paused' : 'the DAG was not deployed or was paused, or the tick was missed'}. Backfill it, or mark it as skipped.`;
    case 'not-yet-due':
      return 'It is not due yet.';
    case 'before-start':
      return reason.isNeededEarly
        ? "It lies before the DAG's first deployment, and counts as a gap because a consumer waits for it."
        : "It lies before the DAG's first deployment, so it is no gap. Backfill it if you need it.";
  }
}

function describeMix(lagging: Hold | undefined): string {
  if (!lagging) return 'It ran on mixed versions, before a deploy changed how its inputs are built.';
  if (lagging.kind === 'reload')
    return `It ran on mixed data: the reload of ${nameOfHolder(lagging)} had not finished. Once it has, this runs again.`;
  const who = isPartitionHold(lagging) ? nameOfHolder(lagging) : 'an input';
  return `It ran on mixed versions: ${who} had not caught up with a change that another input had. Once it has been rebuilt, this runs again.`;
}

function describeCode(version: string | null): string {
  return version === null ? 'no codeVersion' : `the codeVersion ${quote(version)}`;
}

function describeFailure({ failedRun }: Particulars): string {
  if (failedRun?.state === 'cancelled') return 'Its run was cancelled.';
  return `Its run failed. ${asSentence(failedRun?.error ?? 'Its record has expired')}`;
}

function describeLack(reason: Extract<Reason, { kind: 'input-missing' }>, { missing, unkeyed }: Particulars): string {
  const { asset, count, expected, needed } = reason;
  if (unkeyed.includes(asset))
    return `The events of ${asset} have no key, so none can map to it. To read its newest version, write latest(${asset}).`;
  const keys = missing.filter((input) => input.asset === asset);
  const named = list(keys, ({ key }) => quote(key));
  if (keys.length === 0) return `No key of ${asset} has mapped to it.`;
  if (needed === null) return `It lacks ${keys.length > 1 ? 'any one of ' : ''}${asset} ${named}.`;
  const enough = needed < expected ? ` (${formatCount(needed)} will do)` : '';
  return `It has ${formatCount(count)} of ${formatCount(expected)} from ${asset}${enough}, and lacks ${named}.`;
}

function inputs(partitions: readonly PartitionOfAsset[]): string {
  return list(partitions, ({ asset, key }) => (key === '' ? asset : `${asset} ${quote(key)}`));
}

function list<T>(values: readonly T[], name: (value: T) => string): string {
  const more = values.length > NAMED ? ` and ${formatCount(values.length - NAMED)} more` : '';
  return values.slice(0, NAMED).map(name).join(', ') + more;
}
