import { Chart, Testing } from "cdk8s";
import * as kplus from "cdk8s-plus-28";
import { Construct } from "constructs";
import { expect, it } from "vitest";
import { OperatorDeployment } from "../../../src/index.ts";

function synth(props = {}, nested = false) {
  const chart = new Chart(Testing.app(), "chart");
  const operator = new OperatorDeployment(nested ? new Construct(chart, "group") : chart, "operator", {
    image: "example.com/operator:1",
    ...props,
  });
  operator.container.addPort({ number: 8080 });
  operator.exposeViaService({ name: "metrics" });
  const [deployment, service] = chart.toJson();
  return { deployment, service, container: deployment.spec.template.spec.containers[0] };
}

const TIMING = { failureThreshold: 30, periodSeconds: 5, timeoutSeconds: 10 };

it("probes the liveness endpoint for 150 s at start-up", () => {
  expect(synth().container.startupProbe).toEqual({
    httpGet: { path: "/healthz", port: 8081, scheme: "HTTP" },
    ...TIMING,
  });
  expect(synth({ health: { port: 9, livenessPath: "/live" } }).container.startupProbe.httpGet).toMatchObject({
    path: "/live",
    port: 9,
  });
  const liveness = kplus.Probe.fromCommand(["true"], { failureThreshold: 1 });
  expect(synth({ container: { liveness } }).container.startupProbe).toEqual({ exec: { command: ["true"] }, ...TIMING });
});

it("sets its name, selector, resources and token explicitly", () => {
  const { deployment, container } = synth();
  expect(deployment.metadata.name).toBe("operator");
  expect(deployment.spec.selector).toEqual({ matchLabels: { "app.kubernetes.io/name": "operator" } });
  expect(deployment.spec.template.spec.automountServiceAccountToken).toBe(true);
  expect(container.resources.requests).toEqual({ cpu: "100m", memory: "128Mi" });
});

it("does not change when it moves in the construct tree, and a Service still selects it", () => {
  const { deployment, service } = synth({}, true);
  expect(deployment).toEqual(synth().deployment);
  expect(Object.keys(service.spec.selector)).not.toHaveLength(0);
  expect(deployment.spec.template.metadata.labels).toMatchObject(service.spec.selector);
});
