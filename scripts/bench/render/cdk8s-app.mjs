// Renders the charts that a JSON file lists with cdk8s's own `Helm`, as one app.
import { readFileSync } from "node:fs";
import { App, Chart, Helm } from "cdk8s";

const [list, outdir] = process.argv.slice(2);
const app = new App({ outdir });
for (const { name, ...props } of JSON.parse(readFileSync(list, "utf8"))) new Helm(new Chart(app, name), "helm", props);
app.synth();
