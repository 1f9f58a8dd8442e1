import { groupKindOf, groupOf, type KubeObject, listAt, textAt, type Value, valueAt } from "../../objects/object.ts";
import { without } from "../collections.ts";
import type { ClusterDiff, ObjectPair } from "../model.ts";
import { code, listed, type Phrase } from "../phrase.ts";
import { beyond, describeRights, rightsOf } from "../rights.ts";
import { earlierSelf, HOST_NAMESPACES, type PodContainer, pairContainers, podSpecsIn } from "../workloads.ts";
import { type Risk, risk } from "./catalogue.ts";

export function addsPrivilege(pair: ObjectPair, cluster: ClusterDiff): Risk[] {
  if (!pair.after) return [];
  const [before, after] = [earlierSelf(pair, cluster), pair.after.object];
  const inContainers = pairContainers(before, after).flatMap((container) => {
    const gained = [
      ...without(powersOf(container.after), container.before ? powersOf(container.before) : []),
      ...(container.before ? lostLimits(container.before, container.after) : []),
    ];
    return gained.length > 0 ? `container ${code(container.after.name)} ${listed(gained, 20)}` : [];
  });
  return [
    ...risk(
      "adds-privilege",
      [...without(hostAccessOf(after), hostAccessOf(before)), ...inContainers, ...looserPodSecurity(before, after)],
      "A break-in there reaches further into the node; confirm that it is needed, or turn it off with a value or a patch.",
    ),
    ...risk(
      "adds-privilege",
      webhookFacts(before, after),
      "A webhook sees and can refuse or change these requests, and may block them while it is down; check its rules, selectors and failurePolicy.",
    ),
  ];
}

function hostAccessOf(object: KubeObject | undefined): Phrase[] {
  return podSpecsIn(object).flatMap((pod) => [
    ...HOST_NAMESPACES.filter((key) => pod[key] === true).map((key) => `uses ${key}`),
    ...listAt(pod, "volumes").flatMap((volume) => {
      const path = textAt(volume, "hostPath", "path");
      return path === undefined ? [] : `mounts the host's ${code(path)}`;
    }),
  ]);
}

/** Returns a container's own security setting, or else its pod's. */
function settingOf({ fields, pod }: PodContainer, ...path: string[]): Value | undefined {
  return valueAt(fields, "securityContext", ...path) ?? valueAt(pod, "securityContext", ...path);
}

function capabilities({ fields }: PodContainer, list: "add" | "drop"): string[] {
  return listAt(fields, "securityContext", "capabilities", list).map((name) =>
    String(name).toUpperCase().replace(/^CAP_/, ""),
  );
}

function holding(tests: Record<Phrase, boolean>): Phrase[] {
  return Object.keys(tests).filter((phrase) => tests[phrase]);
}

function powersOf(container: PodContainer): Phrase[] {
  const { fields, pod } = container;
  const writable = listAt(fields, "volumeMounts").filter((mount) => valueAt(mount, "readOnly") !== true);
  const written = listAt(pod, "volumes").filter((volume) =>
    writable.some((mount) => textAt(mount, "name") === textAt(volume, "name")),
  );
  return [
    ...holding({
      "is privileged": settingOf(container, "privileged") === true,
      "is a host process": settingOf(container, "windowsOptions", "hostProcess") === true,
      "runs as root": settingOf(container, "runAsUser") === 0,
      "may escalate its privileges": settingOf(container, "allowPrivilegeEscalation") === true,
      "has an unmasked /proc": settingOf(container, "procMount") === "Unmasked",
      "runs without seccomp": settingOf(container, "seccompProfile", "type") === "Unconfined",
      "runs without SELinux": settingOf(container, "seLinuxOptions", "type") === "spc_t",
      "runs without AppArmor": settingOf(container, "appArmorProfile", "type") === "Unconfined",
    }),
    ...capabilities(container, "add").map((name) => `adds the capability ${code(name)}`),
    ...listAt(fields, "ports").flatMap((port) =>
      valueAt(port, "hostPort") ? `takes host port ${code(String(valueAt(port, "hostPort")))}` : [],
    ),
    ...written
      .flatMap((volume) => textAt(volume, "hostPath", "path") ?? [])
      .map((path) => `can write to the host's ${code(path)}`),
  ];
}

/** Lists the restrictions that a container loses by leaving them out. `powersOf` covers setting their opposites. */
function limitsOf(container: PodContainer): Phrase[] {
  return holding({
    "drops all capabilities": capabilities(container, "drop").includes("ALL"),
    "has a read-only root": settingOf(container, "readOnlyRootFilesystem") === true,
    "has a seccomp profile": /^(RuntimeDefault|Localhost)$/.test(
      String(settingOf(container, "seccompProfile", "type")),
    ),
    "has a user namespace": container.pod.hostUsers === false,
    "forbids privilege escalation": settingOf(container, "allowPrivilegeEscalation") === false,
    "has to run as non-root":
      settingOf(container, "runAsNonRoot") === true || Number(settingOf(container, "runAsUser")) > 0,
  });
}

function lostLimits(before: PodContainer, after: PodContainer): Phrase[] {
  const dropped = capabilities(after, "drop");
  const regained = dropped.includes("ALL") ? [] : without(capabilities(before, "drop"), [...dropped, "ALL"]);
  return [...without(limitsOf(before), limitsOf(after)), ...regained.map((name) => `drops ${code(name)}`)].map(
    (limit) => `no longer ${limit}`,
  );
}

const POD_SECURITY = ["restricted", "baseline", "privileged"];

function looserPodSecurity(before: KubeObject | undefined, after: KubeObject): Phrase[] {
  if (groupKindOf(after) !== "Namespace") return [];
  const [old, next] = [before, after].map((each) =>
    textAt(each, "metadata", "labels", "pod-security.kubernetes.io/enforce"),
  );
  if (next === undefined)
    return old === undefined || old === "privileged" ? [] : [`no longer enforces ${code(old)} pod security`];
  return POD_SECURITY.indexOf(next) > POD_SECURITY.indexOf(old ?? "baseline") ? [`admits ${next} pods`] : [];
}

function webhookFacts(before: KubeObject | undefined, after: KubeObject): Phrase[] {
  if (groupOf(after.apiVersion) !== "admissionregistration.k8s.io") return [];
  return listAt(after, "webhooks").flatMap((webhook) => {
    const name = textAt(webhook, "name") ?? "";
    const old = listAt(before, "webhooks").find((each) => textAt(each, "name") === name);
    const requests = listed(describeRights(beyond(rightsOf(webhook), rightsOf(old))).map(code), 2);
    if (!old) return `adds the webhook ${code(name)}${requests && ` for ${requests}`}`;
    const filters = (each: Value): string[] =>
      ["namespaceSelector", "objectSelector", "matchConditions"].filter(
        (key) => Object.keys(valueAt(each, key) ?? {}).length > 0,
      );
    const failsOpen = (each: Value): boolean => textAt(each, "failurePolicy") === "Ignore";
    return [
      ...(failsOpen(old) && !failsOpen(webhook) ? ["now blocks requests while it is down"] : []),
      ...(requests ? [`also gets ${requests}`] : []),
      ...without(filters(old), filters(webhook)).map((key) => `loses its ${key}`),
    ].map((fact) => `webhook ${code(name)} ${fact}`);
  });
}
