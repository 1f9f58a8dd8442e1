import { KubegraftError } from "../../base/errors.ts";
import { type Fields, groupKindOf, groupOf } from "../../objects/object.ts";
import type { HealthRule } from "../../project/config/sync.ts";
import type { SyncPlan } from "../plan.ts";
import { parseStatusTest, pathsTo } from "../status-test.ts";

/** Turns the `sync.health` settings into a merge patch for argocd-cm, the only place where Argo CD reads them. */
export function healthPatch({ packages }: SyncPlan): Fields | undefined {
  const scripts = new Map<string, { script: string; from: string }>();
  for (const [name, { release }] of packages) {
    for (const rule of new Map(release.sync.health?.map((each) => [groupKindOf(each), each])).values()) {
      const key = `resource.customizations.health.${[groupOf(rule.apiVersion), rule.kind].filter(Boolean).join("_")}`;
      const other = scripts.get(key);
      if (other && other.script !== scriptOf(rule)) {
        const message = `${other.from} and ${name} have different health rules for ${rule.kind}, and Argo CD has one for each kind`;
        throw new KubegraftError("not-expressible", message, { hint: "Keep one of them, under the top-level `sync`." });
      }
      scripts.set(key, { script: scriptOf(rule), from: name });
    }
  }
  if (scripts.size === 0) return undefined;
  return { data: Object.fromEntries([...scripts].map(([key, { script }]) => [key, script])) };
}

function scriptOf({ ready, failed }: HealthRule): string {
  return [
    "local status = obj.status or {}",
    'if type(status.observedGeneration) == "number" and status.observedGeneration ~= obj.metadata.generation then',
    '  return { status = "Progressing" }',
    "end",
    ...(failed ? linesFor(failed, "Degraded") : []),
    ...linesFor(ready, "Healthy"),
    'return { status = "Progressing" }\n',
  ].join("\n");
}

function linesFor(text: string, health: string): string[] {
  const test = parseStatusTest(text);
  const result = `then return { status = "${health}" } end`;
  if ("condition" in test) {
    return [
      "for _, condition in ipairs(status.conditions or {}) do",
      `  if condition.type == "${test.condition}" and condition.status == "True" ${result}`,
      "end",
    ];
  }
  const fields = pathsTo(test.path.slice(1)).map((path) => `status${path.map((key) => `["${key}"]`).join("")}`);
  return [`if ${[...fields.slice(0, -1), `tostring(${fields.at(-1)}) == "${test.value}"`].join(" and ")} ${result}`];
}
