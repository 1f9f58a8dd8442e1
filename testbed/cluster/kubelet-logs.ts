import type { RequestListener } from "node:http";
import type { Kubelets } from "./kubelets.ts";

/** Serves the kubelet's endpoint `/containerLogs/NAMESPACE/POD/CONTAINER`. It does not support `follow`. */
export function serveLogs(kubelets: Kubelets): RequestListener {
  return (request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? "", "https://kubelet");
    const [, endpoint, namespace = "", pod = "", name = ""] = pathname.split("/");
    if (endpoint !== "containerLogs") return void response.writeHead(404).end("404 page not found");
    const latest = kubelets.container(namespace, pod, name);
    const container = searchParams.get("previous") === "true" ? latest?.previous : latest;
    if (container === undefined || container.state.waiting) {
      const reason = container?.state.waiting?.reason ?? "ContainerCreating";
      return void response.writeHead(400).end(`container "${name}" in pod "${pod}" is waiting to start: ${reason}`);
    }
    if (container.logFails) return void response.writeHead(500).end("failed to open the container's log");
    response.end(container.output.read(searchParams));
  };
}
