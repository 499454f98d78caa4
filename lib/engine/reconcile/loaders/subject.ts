import type { Full } from '../../../common/full.js';
import type { DagNode, PartitionedDag } from '../../../define/graph.js';
import type { ParsedKey, PartitionName } from '../../../partitions/partitioning.js';
import { decide, type Facts, type Verdict } from '../../model/decide.js';
import { blankPartition, haveSameWindow, type Partition, withChanges } from '../../model/partition.js';
import type { Engine } from '../../ports.js';
import { hasAdoptedHistory } from './stamps.js';

/** Which partition is meant. `parsed` is `null` for one that a deploy has done away with, whose run must still end. */
export interface Address {
  readonly dag: DagNode;
  readonly parsed: ParsedKey | null;
  readonly name: PartitionName;
}

/** A partition with its facts. */
export interface Subject extends Address, Facts {}

export function addressOf(dag: PartitionedDag, parsed: ParsedKey): Address {
  return { dag, parsed, name: dag.partitioning.nameOf(parsed) };
}

/** For a name that was stored, perhaps under other definitions. */
export function addressOfStored(dag: DagNode, stored: PartitionName): Address {
  const parsed = dag.partitioning?.parseId(stored.id) ?? null;
  return { dag, parsed, name: parsed && dag.partitioning ? dag.partitioning.nameOf(parsed) : stored };
}

export function subjectOf({ dag, parsed, name }: Address, stored: Partition | undefined): Subject {
  return withPartition({ dag, parsed, name }, stored ?? blankPartition(name));
}

export function changed(subject: Subject, changes: Partial<Partition>): Subject {
  return withPartition(subject, withChanges(subject.partition, changes));
}

function withPartition(subject: Omit<Subject, 'partition'>, partition: Partition): Full<Subject> {
  const { dag, parsed, name, request, holds, isAdopted, isCovered, isPaused, due, isAwaited } = subject;
  return { dag, parsed, name, partition, request, holds, isAdopted, isCovered, isPaused, due, isAwaited };
}

export function verdictOn({ clock }: Engine, subject: Subject): Verdict {
  return decide(subject.dag, subject, clock.now());
}

/** Whether `isAdopted` could make a difference to it. That fact takes a read, so it is loaded only then. */
export function mayBeAdopted({ name, partition }: Facts): boolean {
  const ranInFormat1 = partition.basis === null && (partition.outcome !== null || partition.active?.started === true);
  return ranInFormat1 && (partition.hasLostInputs || !haveSameWindow(name, partition));
}

export async function withAdoption(engine: Engine, subject: Subject): Promise<Subject> {
  return mayBeAdopted(subject) ? { ...subject, isAdopted: await hasAdoptedHistory(engine, subject.dag) } : subject;
}

/** Whether it is built or skipped for today's window, which is what a deadline asks for. */
export function isDone({ name, partition, isAdopted }: Facts): boolean {
  const { outcome } = partition;
  return outcome === 'skipped' || (outcome === 'built' && (isAdopted === true || haveSameWindow(name, partition)));
}
