import type { Hold } from './holds.js';
import type { Attribution, Withdrawal } from './views.js';

/** Why a partition is in its state, as data. `words.ts` puts each into a sentence. */
export type Reason =
  | { readonly kind: 'queued' | 'paused'; readonly maxActiveRuns: number }
  | { readonly kind: 'running'; readonly hasNewerInputs: boolean }
  | { readonly kind: 'built'; readonly how: 'run' | 'inputs' | 'mark' | 'adoption' }
  | { readonly kind: 'skipped'; readonly how: 'run' | 'continue' | 'mark' }
  | { readonly kind: 'failed' }
  | { readonly kind: 'partial' }
  | { readonly kind: 'input-changed' }
  | { readonly kind: 'input-added' }
  | { readonly kind: 'input-lost' }
  /** Without `lagging`, a deploy has changed the ways by which its inputs come. */
  | { readonly kind: 'mixed'; readonly lagging: Hold | undefined }
  | { readonly kind: 'awaits-events' }
  | { readonly kind: 'past-changed' }
  | { readonly kind: 'code-changed'; readonly was: string | null; readonly is: string | null }
  | { readonly kind: 'withdrawn' | 'built-from-withdrawn' | 'input-withdrawn'; readonly withdrawal: Withdrawal }
  | { readonly kind: 'held'; readonly hold: Hold }
  /** `window` is the one that was built; `null` if its time was built as parts of other partitions. */
  | { readonly kind: 'window-changed'; readonly window: { readonly start: number; readonly end: number } | null }
  | { readonly kind: 'mapping-failed'; readonly asset: string; readonly key: string; readonly reason: string }
  /** `needed` is `null` if any one input will do. */
  | {
      readonly kind: 'input-missing';
      readonly asset: string;
      readonly count: number;
      readonly expected: number;
      readonly needed: number | null;
    }
  /** What it waited for has happened, and it has yet to hear. */
  | { readonly kind: 'released' }
  | { readonly kind: 'waiting' }
  | { readonly kind: 'rebuildable' }
  | { readonly kind: 'unrequested' }
  | { readonly kind: 'declined'; readonly by: Attribution | undefined }
  | { readonly kind: 'never-run' }
  | { readonly kind: 'never-triggered' }
  | { readonly kind: 'tick-ahead'; readonly runAt: number }
  | { readonly kind: 'tick-missed'; readonly runAt: number; readonly isPaused: boolean }
  | { readonly kind: 'not-yet-due' }
  | { readonly kind: 'before-start'; readonly isNeededEarly: boolean };
