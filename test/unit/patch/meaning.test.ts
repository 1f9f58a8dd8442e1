import fc from "fast-check";
import { expect, it } from "vitest";
import { parse, stringify } from "yaml";
import { seeded } from "../../support/fuzz.ts";
import { upgrade } from "./support.ts";

type Container = Record<string, unknown> & { name: string };
type Pods = Record<string, Container[]>;

const container = (name: string): Container => ({
  args: ["--leader-elect"],
  image: "operator:1",
  livenessProbe: { httpGet: { path: "/healthz", port: 80 } },
  name,
  resources: { limits: { cpu: 1 } },
});

/** Edits to one container. No edit in `OURS` touches a field that an edit in `THEIRS` touches. */
const OURS: ((container: Container) => Container)[] = [
  (old) => ({ ...old, startupProbe: { httpGet: { path: "/healthz", port: 80 } } }),
  (old) => ({ ...old, image: "mirror/operator:1" }),
  (old) => ({ ...old, env: [{ name: "A", value: "1" }] }),
  (old) => ({ ...old, resources: { limits: { cpu: 1, memory: "1Gi" } } }),
  (old) => ({ ...old, resources: undefined }),
];
const THEIRS: typeof OURS = [
  (old) => ({ ...old, args: ["--leader-elect", "--fast"] }),
  (old) => ({ ...old, livenessProbe: { httpGet: { path: "/live", port: 80 } } }),
  (old) => ({ ...old, securityContext: { runAsNonRoot: true } }),
  (old) => ({ ...old, imagePullPolicy: "Always" }),
];

/** Makes one upstream change to a pod's containers: `kind` selects an insert, a removal, a reversal or an edit. */
function step(list: Container[], kind: number, at: number, fresh: string): Container[] {
  const place = at % (list.length + 1);
  if (kind === 0) return list.toSpliced(place, 0, container(fresh));
  if (kind === 1) return list.length > 1 ? list.toSpliced(place, 1) : list;
  if (kind === 2) return list.toReversed();
  return list.map((old, index) => (index === place ? (THEIRS[kind % THEIRS.length]?.(old) ?? old) : old));
}

function print(pods: Pods, nameFirst: boolean, indentSeq: boolean): string {
  const rank = (key: unknown) => (nameFirst && String(key) === "name" ? "" : String(key));
  return Object.entries(pods)
    .map(([name, containers]) =>
      stringify(
        { kind: "Pod", metadata: { name }, spec: { containers } },
        { indentSeq, aliasDuplicateObjects: false, sortMapEntries: (a, b) => (rank(a.key) < rank(b.key) ? -1 : 1) },
      ),
    )
    .join("---\n");
}

it("a carried patch does to look-alike containers what its author meant, or stops", () => {
  const base: Pods = { web: ["app", "side"].map(container), job: ["app"].map(container) };
  const steps = fc.array(fc.tuple(fc.constantFrom("web", "job"), fc.nat(6), fc.nat(3)), { maxLength: 3 });
  let [carried, possible] = [0, 0];
  fc.assert(
    fc.property(
      fc.constantFrom(...OURS),
      fc.constantFrom("app", "side"),
      steps,
      fc.tuple(fc.boolean(), fc.boolean(), fc.boolean()),
      (edit, target, upstream, [nameFirst, reindent, addPod]) => {
        const patched = (pods: Pods): Pods => ({
          ...pods,
          web: pods.web?.map((one) => (one.name === target ? edit(one) : one)) ?? [],
        });
        const next: Pods = addPod ? { first: [container("app")], ...base } : { ...base };
        for (const [n, [pod, kind, at]] of upstream.entries()) next[pod] = step(next[pod] ?? [], kind, at, `new${n}`);

        const { result, text = "" } = upgrade(
          print(base, nameFirst, false),
          print(patched(base), nameFirst, false),
          print(next, nameFirst, reindent),
        );
        if (!next.web?.some(({ name }) => name === target)) {
          // A replaced container looks like a renamed one, so the patch may apply as long as the user is told.
          const isSilent =
            result.verdict !== "conflict" && result.verdict !== "upstream" && !/ is now /.test(result.reasons.join());
          expect(isSilent).toBe(false);
          return;
        }
        possible++;
        if (result.verdict === "conflict") return;
        carried++;
        const objectsOf = (yaml: string) => yaml.split("---\n").map((document) => parse(document));
        expect(objectsOf(text)).toEqual(objectsOf(print(patched(next), nameFirst, reindent)));
      },
    ),
    seeded(20240601, 600),
  );
  expect(carried / possible).toBeGreaterThan(0.7);
});
