import { type App, Chart } from "cdk8s";
import type { IConstruct } from "constructs";
import { objectsIn } from "../objects/documents.ts";
import type { KubeObject } from "../objects/object.ts";
import type { AppChart } from "./app-protocol.ts";

/** A chart that stands for a vendored package has a property with this key. */
export const VENDORED = Symbol.for("kubegraft.VendoredPackage");

const PACKAGE_NAME = /^[a-z0-9]([-a-z0-9]{0,51}[a-z0-9])?$/;

type MaybeVendored = Chart & { readonly [VENDORED]?: { readonly objects: KubeObject[]; readonly inCluster: boolean } };

/** The packages that an app defines or edits: one for each outermost chart, and each vendored one wherever it is. */
export function chartsOf(app: App, declared: readonly string[]): AppChart[] {
  const all: MaybeVendored[] = app.node.findAll().filter(Chart.isChart);
  const packageOf = (construct: IConstruct): MaybeVendored | undefined => {
    const around: MaybeVendored[] = construct.node.scopes.filter(Chart.isChart);
    const name = around.findLast((chart) => chart[VENDORED])?.node.id;
    // Several charts may each open one package. They share its objects.
    return name === undefined ? around[0] : all.find((chart) => chart[VENDORED] && chart.node.id === name);
  };
  const packages = all.filter((chart) => packageOf(chart) === chart && chart[VENDORED]?.inCluster !== false);
  return packages.map((chart) => {
    const name = chart.node.id;
    const vendored = chart[VENDORED];
    if (!PACKAGE_NAME.test(name))
      throw new Error(
        `the chart id "${name}" names a package, so it must be up to 53 lower-case letters, digits and dashes`,
      );
    if (packages.some((other) => other !== chart && other.node.id === name))
      throw new Error(`two charts have the id "${name}"`);
    if (!vendored && declared.includes(name))
      throw new Error(`"${name}" is a package of kubegraft.yaml; edit it with VendoredPackage, or rename the chart`);

    const parts = all.filter((each) => packageOf(each) === chart);
    const added = parts.flatMap((each) => each.toJson());
    const members = parts.flatMap((part) => part.node.findAll().filter((each) => Chart.of(each) === part));
    const dependencies = members.flatMap(({ node }) => node.dependencies.map(packageOf));
    return {
      name,
      own: vendored === undefined,
      namespace: chart.namespace ?? name,
      objects: [...(vendored?.objects ?? []), ...added].flatMap((object) => objectsIn(object, name, [])),
      dependsOn: packages.filter((other) => other !== chart && dependencies.includes(other)).map(({ node }) => node.id),
    };
  });
}
