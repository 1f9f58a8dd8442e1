import type { FieldPath, Value } from "../objects/object.ts";
import { impatientContainers, probeBudget, STARTUP_SECONDS } from "../objects/probes.ts";
import type { ClusterTree } from "./cluster-tree.ts";
import type { Finding } from "./finding.ts";

/** Finds the containers that a slow start would send into a restart loop. */
export function startupProbe(tree: ClusterTree): Finding[] {
  return tree.entries.flatMap(({ object, package: name }) =>
    impatientContainers(object).map(({ container, liveness }) => {
      const message = `container ${container.name} has no startupProbe, and its liveness probe can kill it ${probeBudget(liveness)} s into start-up (under ${STARTUP_SECONDS} s)`;
      const fix = tree.cluster.releases.some((release) => release.name === name && !release.runtime)
        ? `Set \`addStartupProbes: true\` on package ${name}, or add a startupProbe with a patch.`
        : "Give the container a startupProbe in its chart.";
      const verdict = { rule: "startup-probe", severity: "warning", message, fix } as const;
      return tree.finding(object, verdict, pathTo(liveness, object));
    }),
  );
}

function pathTo(target: Value, within: Value | undefined): FieldPath | undefined {
  if (within === target) return [];
  if (typeof within !== "object" || within === null) return undefined;
  for (const [step, child] of Array.isArray(within) ? within.entries() : Object.entries(within)) {
    const rest = pathTo(target, child);
    if (rest) return [step, ...rest];
  }
  return undefined;
}
