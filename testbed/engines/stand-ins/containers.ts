import type { KubeClient } from "../../../src/kube/client.ts";
import { controllerOf } from "../../../src/kube/owners.ts";
import { CONFIG_MAPS, SECRETS } from "../../../src/kube/resources.ts";
import type { Container, Program } from "../../cluster/container.ts";
import { runCertgen } from "./certificates.ts";
import type { World } from "./world.ts";

const QUICK_MS = 100;
const SLOW_MS = 3000;
const RETRY_MS = 500;

type Data = Record<string, Record<string, string>>;

/** The record of one container that has started, in a Job or in a Pod that runs once. */
export interface Run {
  readonly job: string | undefined;
  readonly jobUid: string | undefined;
  readonly pod: string;
  readonly namespace: string;
  readonly container: string;
  readonly image: string;
  readonly command: readonly string[];
  readonly args: readonly string[];
  /** Only variables with a literal value are listed. */
  readonly env: Readonly<Record<string, string>>;
  /** The ConfigMaps and Secrets that the container could read when it started. */
  readonly configMaps: Data;
  readonly secrets: Data;
  /** One counter numbers all starts and ends, so two runs can be put in order. */
  readonly started: number;
  readonly startedAt: number;
  ended?: number;
  endedAt?: number;
  exitCode?: number | undefined;
}

interface Input {
  readonly kind: "configMaps" | "secrets";
  readonly name?: string | undefined;
  readonly optional?: boolean | undefined;
}

/**
 * Returns the program that every container runs, which records its runs in `runs`. Words in the image name control it:
 * `fail` exits with 1 or never becomes ready, `slow` takes three seconds, and `hang` never ends.
 */
export function containerProgram(client: KubeClient, world: World, runs: Run[], strict: boolean): Program {
  let counter = 0;
  return async (container) => {
    const { pod, spec } = container;
    const { image = "", command = [], args = [], env = [] } = spec;
    container.wait("ContainerCreating");
    const inputs = await awaitInputs(client, container, strict);
    if (container.isInit) return image.includes("fail") ? 1 : 0;
    if (pod.spec.restartPolicy === "Always") return serve(container);

    const owner = controllerOf(pod);
    const job = owner?.kind === "Job" ? owner : undefined;
    const run: Run = {
      job: job?.name,
      jobUid: job?.uid,
      pod: pod.metadata.name,
      namespace: pod.metadata.namespace ?? "",
      container: spec.name,
      image,
      command,
      args,
      env: Object.fromEntries(env.flatMap(({ name, value }) => (value === undefined ? [] : [[name, value]]))),
      ...inputs,
      started: ++counter,
      startedAt: Date.now(),
    };
    runs.push(run);
    container.signal.addEventListener("abort", () => {
      Object.assign(run, { ended: ++counter, endedAt: Date.now(), exitCode: container.state.terminated?.exitCode });
    });
    container.start();
    await container.sleep(image.includes("slow") ? SLOW_MS : QUICK_MS);
    if (image.includes("hang")) await container.hang();
    await runCertgen(world, container);
    return image.includes("fail") ? 1 : 0;
  };
}

async function serve(container: Container): Promise<never> {
  const { image = "" } = container.spec;
  if (image.includes("slow")) await container.sleep(SLOW_MS);
  if (image.includes("fail")) container.wait("CrashLoopBackOff", "the stand-in for this image always fails");
  else container.start();
  return container.hang();
}

/** Reads the container's ConfigMaps and Secrets. With `strict`, it waits until they exist, as a kubelet does. */
async function awaitInputs(
  client: KubeClient,
  container: Container,
  strict: boolean,
): Promise<Record<Input["kind"], Data>> {
  const { namespace } = container.pod.metadata;
  for (;;) {
    const found: Record<Input["kind"], Data> = { configMaps: {}, secrets: {} };
    const missing: string[] = [];
    for (const { kind, name, optional } of inputsOf(container)) {
      // The API server gives every pod this ConfigMap, which says nothing about a chart.
      if (name === undefined || name === "kube-root-ca.crt" || found[kind][name]) continue;
      const reference = { name, namespace };
      const reading = kind === "secrets" ? client.get(SECRETS, reference) : client.get(CONFIG_MAPS, reference);
      const object = await reading.catch(() => undefined);
      if (object) found[kind][name] = kind === "secrets" ? decoded(object.data) : (object.data ?? {});
      else if (!optional) missing.push(`${kind === "secrets" ? "Secret" : "ConfigMap"} ${name}`);
    }
    container.signal.throwIfAborted();
    if (!strict || missing.length === 0) return found;
    const message = `${[...new Set(missing)].join(", ")} not found`;
    if (container.state.waiting?.message !== message) container.wait("ContainerCreating", message);
    await container.sleep(RETRY_MS);
  }
}

function inputsOf({ pod, spec }: Container): Input[] {
  const { volumes = [], initContainers = [], containers } = pod.spec;
  const { env = [], envFrom = [] } = spec;
  // A kubelet leaves out a volume that no container mounts.
  const mounts = [...initContainers, ...containers].flatMap(({ volumeMounts = [] }) => volumeMounts);
  const mounted = volumes.filter((volume) => mounts.some(({ name }) => name === volume.name));
  const projected = mounted.flatMap((volume) => volume.projected?.sources ?? []);
  const configMaps = [
    ...[...mounted, ...projected].map(({ configMap }) => configMap),
    ...env.map(({ valueFrom }) => valueFrom?.configMapKeyRef),
    ...envFrom.map(({ configMapRef }) => configMapRef),
  ];
  const secrets = [
    ...mounted.map(({ secret }) => ({ name: secret?.secretName, optional: secret?.optional })),
    ...projected.map(({ secret }) => secret),
    ...env.map(({ valueFrom }) => valueFrom?.secretKeyRef),
    ...envFrom.map(({ secretRef }) => secretRef),
  ];
  return [
    ...configMaps.map((source): Input => ({ ...source, kind: "configMaps" })),
    ...secrets.map((source): Input => ({ ...source, kind: "secrets" })),
  ];
}

function decoded(data: Record<string, string> = {}): Record<string, string> {
  return Object.fromEntries(Object.entries(data).map(([key, value]) => [key, Buffer.from(value, "base64").toString()]));
}
