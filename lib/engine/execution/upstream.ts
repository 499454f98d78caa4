import type { CallUpstream } from '../../calls/protocol.js';
import { mapInParallel, unique, uniqueBy } from '../../common/collections.js';
import { PartiflowError } from '../../common/errors.js';
import { quote, suggest } from '../../common/text.js';
import type { DagNode } from '../../define/graph.js';
import { route } from '../../partitions/mapping/mapping.js';
import { buildOf } from '../facts/address.js';
import { Sources } from '../facts/sources.js';
import { missingKeys } from '../model/input-counts.js';
import type { ReadInput } from '../model/version.js';
import type { Engine } from '../ports.js';
import { readBuild } from '../store/builds.js';
import { read } from '../store/read.js';
import type { RunPartition, RunRecord } from '../store/records.js';
import { callPartition } from './call.js';

/** The inputs of one asset that a run's partitions have, each once, at the versions that they had when it started. */
export async function readUpstream(engine: Engine, run: RunRecord, asset: string): Promise<CallUpstream> {
  const dag = engine.graph.dag(run.dagId);
  const known = [...dag.edges, ...dag.references].map((each) => each.asset);
  if (!known.includes(asset)) {
    throw new PartiflowError(
      'invalid',
      `${quote(asset)} is not a partitioned input of the DAG ${quote(dag.id)}. ${suggest(asset, known)}`,
    );
  }
  const all = await mapInParallel(run.partitions, (part) => readInputsOf(engine, dag, part, asset));
  // An input may have got a new version while the run gathered its partitions, and the task reads that one.
  const newest = new Map<string, ReadInput>();
  for (const input of all.flatMap(({ inputs }) => inputs))
    if (input.version >= (newest.get(input.id)?.version ?? 0)) newest.set(input.id, input);
  return {
    partitions: [...newest.values()].map((input) => showInput(dag, input)),
    missing: unique(all.flatMap(({ missing }) => missing)),
  };
}

async function readInputsOf(
  engine: Engine,
  dag: DagNode,
  { id, buildId }: RunPartition,
  asset: string,
): Promise<{ inputs: ReadInput[]; missing: string[] }> {
  const build =
    buildId === undefined
      ? undefined
      : await readBuild((ref) => read(engine, ref), buildOf(dag.id, id, { id: buildId }));
  const inputs = build?.inputs.filter((input) => input.asset === asset) ?? [];
  const edge = dag.edges.find((each) => each.asset === asset);
  const target = edge && id !== '' && dag.partitioning?.parseId(id);
  if (!edge || !target) return { inputs, missing: [] };
  const sources = new Sources(edge);
  await sources.addAll(inputs.map((input) => ({ ...input, outboxId: '' })));
  const { exact, wait, from } = edge.mapping;
  // An unknown producer may have spelled one member in two ways.
  const memberOf = (input: ReadInput): string => {
    const source = from.parseId(input.id);
    const routing = source && route(edge.mapping, source);
    const routes = routing?.kind === 'routes' ? routing.routes : [];
    return routes.find(({ memberId }) => !memberId.includes('*'))?.memberId ?? input.id;
  };
  const match = sources.match(
    target,
    inputs.map((input) => input.id),
  );
  return { inputs: wait && !exact ? uniqueBy(inputs, memberOf) : inputs, missing: missingKeys(match) };
}

export function showInput(dag: DagNode, input: ReadInput): CallUpstream['partitions'][number] {
  const { version, partial, skipped, metadata = {}, at = null } = input;
  return { ...callPartition(dag, input), version, partial, skipped, metadata, publishedAt: at };
}
