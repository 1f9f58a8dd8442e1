import { RUNTIME_NAMESPACE, RUNTIME_PACKAGE } from "../api/names.ts";
import { didYouMean } from "../base/text.ts";
import type { Release } from "./clusters.ts";
import type { Config } from "./config/schema.ts";
import { RUNTIME_NAMESPACE_LABELS } from "./runtime-settings.ts";
import type { SettingsFile } from "./settings-file.ts";

type RuntimeRelease = Pick<Release, "namespace" | "namespaceLabels" | "dependsOn" | "runtime">;

/** Returns the runtime's settings in one cluster, or `undefined` if it is off there. The cluster's own keys win. */
export function runtimeIn(config: Config, cluster: string): RuntimeRelease | undefined {
  const { clusters, baseImage: _, ...shared } = config.runtime || {};
  const own = config.clusters?.[cluster]?.runtime;
  if (!(own ?? (config.runtime && (clusters?.includes(cluster) ?? true)))) return undefined;

  const written = Object.entries(own || {}).filter(([, value]) => value !== undefined);
  const merged: typeof shared = { ...shared, ...Object.fromEntries(written) };
  const { namespace = RUNTIME_NAMESPACE, namespaceLabels, dependsOn = [], ...settings } = merged;
  return {
    namespace,
    namespaceLabels: { ...RUNTIME_NAMESPACE_LABELS, ...shared.namespaceLabels, ...namespaceLabels },
    dependsOn,
    runtime: { ...settings, namespace },
  };
}

/** Refuses `runtime` settings that name an unknown cluster or clash with a package, which the schema cannot see. */
export function checkRuntime(config: Config, clusters: readonly string[], file: SettingsFile): void {
  const { clusters: listed = [] } = config.runtime || {};
  for (const [index, name] of listed.entries()) {
    if (clusters.includes(name)) continue;
    throw file.errorAt(["runtime", "clusters", index], `there is no cluster "${name}"`, didYouMean(name, clusters));
  }
  if (!clusters.some((name) => runtimeIn(config, name))) return;
  if (Object.hasOwn(config.packages, RUNTIME_PACKAGE)) {
    throw file.errorAt(
      ["packages", RUNTIME_PACKAGE],
      `\`runtime\` renders as the package ${RUNTIME_PACKAGE}, and there is one of that name already`,
      "Rename that package, and set its `namespace` and `releaseName`.",
    );
  }
  for (const name of clusters) {
    if (!Object.hasOwn(config.clusters?.[name]?.packages ?? {}, RUNTIME_PACKAGE)) continue;
    throw file.errorAt(
      ["clusters", name, "packages", RUNTIME_PACKAGE],
      `the runtime is not listed among the \`packages\` of cluster ${name}`,
      "Every cluster has it, unless `runtime.clusters` or the cluster's own `runtime` says otherwise.",
    );
  }
}
