import { ApiObject, Chart } from "cdk8s";
import { App, OperatorDeployment, VendoredPackage } from "kubegraft";

const app = new App();

// A typed edit. It fails the update if upstream renames the Deployment or the container.
const widgetOperator = new VendoredPackage(app, "widget-operator");
widgetOperator.editContainer("Deployment", "widget-operator", "manager", (container) => {
  container.securityContext = { runAsNonRoot: true, readOnlyRootFilesystem: true };
});

// A chart of our own, which renders as the package `workshop`.
const workshop = new Chart(app, "workshop");
workshop.addDependency(widgetOperator);
new OperatorDeployment(workshop, "widget-reporter", { image: "registry.example.com/widget-reporter:v1.0.0" });
new ApiObject(workshop, "first-widget", {
  apiVersion: "samples.example.com/v1",
  kind: "Widget",
  metadata: { name: "first" },
  spec: { size: 3 },
});

app.synth();
