import { readinessOf } from '../model/input-counts.js';
import { isTrouble, progressOf } from '../model/partition.js';
import { alertOf, ofDag } from '../store/layout.js';
import type { Transaction } from '../store/transaction.js';
import { awaited, wakeWaiters } from '../work/waiters.js';
import { changed, isDone, type Subject, verdictOn } from './loaders/subject.js';

/** Keeps the index of troubles and the partition's alert in step with it, and wakes those who wait for it. */
export function savePartition(tx: Transaction, given: Subject): Subject {
  const { dag, partition } = given;
  const { partitions, troubles } = ofDag(dag.id);
  const { id, savedState: before } = partition;
  const { state } = verdictOn(tx.engine, before === null ? changed(given, { savedState: 'missing' }) : given);
  if (state !== before && isTrouble(state)) tx.put(troubles.at(id), state);
  else if (state !== before && isTrouble(before)) tx.delete(troubles.at(id));
  const closesAlert = partition.hasAlert && isDone(given);
  if (closesAlert) tx.delete(alertOf(dag.id, id));
  const hasAlert = partition.hasAlert && !closesAlert;
  const hasMoved = partition.awaitedAs !== null && partition.awaitedAs !== progressOf(partition);
  if (hasMoved) wakeWaiters(tx, awaited.partition(dag.id, id));
  const awaitedAs = hasMoved ? null : partition.awaitedAs;
  const savedReadiness = readinessOf(dag, partition.counts);
  const saved = changed(given, { hasAlert, awaitedAs, savedState: state, savedReadiness });
  tx.put(partitions.at(id), saved.partition);
  return saved;
}
