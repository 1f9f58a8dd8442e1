import { PassThrough, Readable } from "node:stream";
import { onTestFinished, vi } from "vitest";
import { Observer } from "../../../../src/gpu/runs/observer.ts";
import { RunReconciler } from "../../../../src/gpu/runs/reconciler.ts";
import { ControllerContext } from "../../../../src/kube/controller-context.ts";
import { Log } from "../../../../src/kube/log.ts";
import { ContainerLog } from "../../../../testbed/cluster/container-log.ts";
import { jobsOf, nodeOf, START } from "./samples.ts";

/**
 * The real reconciler before a scripted API server, for what a real one does not do on demand: watches that never
 * catch up with `run` and `pods`, and one request that fails. Each container's log is its own name, unless in `logs`.
 */
export async function scene({ run, pods, cached = {}, logs = {}, failing = () => false }) {
  vi.useFakeTimers({ toFake: ["Date"], now: START });
  const stopped = new AbortController();
  onTestFinished(() => {
    stopped.abort();
    vi.useRealTimers();
  });
  const first = {
    checkruns: [cached.run ?? run],
    pods: cached.pods ?? pods,
    jobs: jobsOf(cached.run ?? run),
    nodes: run.spec.nodes.map((name) => nodeOf(name)),
  };
  const requests = [];
  let stored = run;

  function answer(method, { pathname, searchParams }, body) {
    const [, resource, name, subresource] = /(checkruns|pods|jobs|nodes|\w+$)\/?([^/]*)\/?(.*)/.exec(pathname);
    const selector = searchParams.get("labelSelector") ?? "";
    if (subresource === "log") return logOf(`${name}/${searchParams.get("container")}`, searchParams);
    if (method === "PUT") return store(JSON.parse(body));
    if (method !== "GET") return {};
    if (name) return resource === "checkruns" ? stored : { metadata: {} };
    const live = resource === "pods" ? pods : jobsOf(stored);
    const isSelected = ({ metadata }) =>
      selector.split(",").every((term) => Object.entries(metadata.labels).some((label) => label.join("=") === term));
    return {
      metadata: { resourceVersion: "1" },
      items: selector.includes("attempt") ? live.filter(isSelected) : first[resource],
    };
  }

  function logOf(container, query) {
    if (logs[container] instanceof ContainerLog) return logs[container].read(query);
    const log = new ContainerLog();
    log.append(logs[container] ?? `${container}\n`);
    return log.read(query);
  }

  function store(next) {
    if (next.metadata.resourceVersion !== stored.metadata.resourceVersion) throw new Error("the write was stale");
    stored = {
      ...next,
      metadata: { ...next.metadata, resourceVersion: `${Number(next.metadata.resourceVersion) + 1}` },
    };
    return stored;
  }

  async function send({ method, path, body }) {
    if (path.includes("watch=true")) return Object.assign(new PassThrough(), { statusCode: 200 });
    const request = `${method} ${decodeURIComponent(path)}`;
    requests.push(request);
    const content = failing(request) ? undefined : answer(method, new URL(path, "https://scene"), body);
    const bytes = Buffer.isBuffer(content) ? content : Buffer.from(JSON.stringify(content ?? {}));
    return Object.assign(Readable.from([bytes], { objectMode: false }), {
      statusCode: content ? 200 : 500,
      headers: {},
    });
  }

  const context = new ControllerContext({ send }, new Log({}, () => {}), stopped.signal, "checks");
  const reconciler = new RunReconciler(context, await Observer.start(context));
  return {
    requests,
    /** One pass at that many minutes from the start. A failed pass leaves the status as it was. */
    async at(minutes) {
      vi.setSystemTime(START + minutes * 60_000);
      await reconciler.reconcile(run.metadata.name).catch((error) => {
        if (error.status !== 500) throw error;
      });
      return stored.status;
    },
  };
}
