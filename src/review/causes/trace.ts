// Renders the steps between the two sides of a package, and only as many of them as the changes call for.

import { isDeepStrictEqual } from "node:util";
import { shapeOf } from "../../objects/merge-keys.ts";
import { identityOf, type KubeObject } from "../../objects/object.ts";
import { isChurn } from "../changes/churn.ts";
import type { RenderedReader } from "../rendered.ts";
import { type BlamedChange, blame } from "./blame.ts";
import { oneOf } from "./cause.ts";
import { type Loads, type Objects, type Preview, previewer, valueLayersOf } from "./preview.ts";
import { routeOf, type State, type Step } from "./steps.ts";
import type { Subject } from "./subject.ts";

export { hasStep } from "./steps.ts";

/** The changes of each object that the renders have, by identity. */
export type Trace = ReadonlyMap<string, readonly BlamedChange[]>;

export interface TraceContext {
  readonly reader: RenderedReader;
  readonly loads: Loads;
  /** The objects under review, as either side has them. */
  readonly objects: readonly KubeObject[];
  readonly crds: readonly KubeObject[];
}

/** The most renders that are spent on telling the steps of batches apart. Past it, a cause has a kind but no name. */
const MOST_SPLITS = 32;

/** Returns `undefined` if one of the two sides does not render. */
export async function traceChanges(subject: Subject, context: TraceContext): Promise<Trace | undefined> {
  const layers = { before: valueLayersOf(subject, subject.before), after: valueLayersOf(subject, subject.after) };
  const [{ start, files, options }, preview] = await Promise.all([
    routeOf(subject, layers),
    previewer(subject, context.objects, context.reader, context.loads),
  ]);
  const follow = (steps: readonly Step[]): Promise<Trace | undefined> => followSteps(start, steps, preview, context);
  const trace = await follow([...files, ...options]);
  const doubts = (each: Trace): number =>
    [...each.values()].flat().filter(({ causes }) => causes.some(({ cause }) => cause === "unknown")).length;
  if (!trace || doubts(trace) === 0 || files.length === 0 || options.length === 0) return trace;
  // A new chart may refuse the old values, where the old chart takes the new ones.
  const other = await follow([...options, ...files]);
  return other && doubts(other) < doubts(trace) ? other : trace;
}

/** Steps from the state at `from` up to the state at `to`, which both render. */
interface Span {
  readonly from: number;
  readonly to: number;
}

export async function followSteps(
  start: State,
  steps: readonly Step[],
  preview: Preview,
  { objects, crds }: Pick<TraceContext, "objects" | "crds">,
): Promise<Trace | undefined> {
  const states = [start];
  for (const step of steps) {
    const state = states.at(-1) as State;
    states.push({ ...state, ...step.change(state) });
  }
  const renders = new Map<number, Objects | undefined>();
  const render = (indexes: readonly number[]): Promise<unknown> =>
    Promise.all(indexes.map(async (index) => renders.set(index, await preview(states[index] as State))));
  const spans = (): Span[] => {
    const points = [...renders.keys()].filter((index) => renders.get(index)).sort((a, b) => a - b);
    return points.slice(1).map((to, index) => ({ from: points[index] as number, to }));
  };
  const traced = (): Trace => {
    const caused = spans().map((span) => ({
      ...span,
      cause: oneOf(steps.slice(span.from, span.to).map(({ cause }) => cause)),
    }));
    const trace = new Map<string, BlamedChange[]>();
    for (const [identity, object] of new Map(objects.map((each) => [identityOf(each), each]))) {
      const at = (index: number): KubeObject | undefined => renders.get(index)?.get(identity);
      const moves = caused.map(({ from, to, cause }) => ({ cause, before: at(from), after: at(to) }));
      if (at(0) ?? at(steps.length)) trace.set(identity, blame(moves, shapeOf(object, crds)));
    }
    return trace;
  };

  const isInBatch = (index: number): boolean =>
    steps[index]?.batch !== undefined && steps[index].batch === steps[index - 1]?.batch;
  await render([...states.keys()].filter((index) => !isInBatch(index)));
  if (!renders.get(0) || !renders.get(steps.length)) return undefined;

  // A span of several steps is halved while a change is put down to its kind of cause, and it changes an object.
  for (let left = MOST_SPLITS; ; ) {
    const trace = traced();
    const causes = [...trace.values()].flat().flatMap((change) => (isChurn(change) ? [] : change.causes));
    const vague = new Set(causes.filter(({ name }) => name === undefined).map(({ cause }) => cause));
    const middles = spans()
      .filter(
        ({ from, to }) => vague.has("unknown") || steps.slice(from, to).some(({ cause }) => vague.has(cause.cause)),
      )
      .filter(({ from, to }) => !isDeepStrictEqual(renders.get(from), renders.get(to)))
      .flatMap(({ from, to }) => {
        const untried = [...states.keys()].slice(from + 1, to).filter((index) => !renders.has(index));
        return untried[Math.floor(untried.length / 2)] ?? [];
      })
      .slice(0, left);
    if (middles.length === 0) return trace;
    left -= middles.length;
    await render(middles);
  }
}
