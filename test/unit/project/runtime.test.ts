import { describe, expect, it } from "vitest";
import { loadProject } from "../../../src/project/project.ts";
import { tempFolder } from "../../support/folders.ts";

const root = tempFolder();
const load = (config: string) => loadProject(root, () => {}, config);

/** The runtime's release, by the clusters that have it. */
const runtimes = (config: string) =>
  Object.fromEntries(
    load(config).clusters.flatMap(({ name, releases }) =>
      releases.filter(({ runtime }) => runtime).map((release) => [name, release]),
    ),
  );

describe("the runtime setting", () => {
  it.each(["runtime: true", "runtime: yes", "runtime: {}", "runtime:\n  # agent: true\n"])(
    "is on with %j",
    (config) => {
      expect(runtimes(config).default).toMatchObject({ name: "kubegraft", namespace: "kubegraft-system" });
      expect(runtimes(config).default.runtime.agent).toBeUndefined();
    },
  );

  it.each(["", "runtime: false", "runtime: off", "runtime: null"])("is off with %j", (config) => {
    expect(runtimes(config)).toEqual({});
  });

  it("reaches the listed clusters, and a cluster's own word counts first", () => {
    const clusters = "clusters: { a: {}, b: { packages: [] }, c: { runtime: true }, d: { runtime: false } }";
    const having = (top: string) => Object.keys(runtimes(`${top}\n${clusters}`));
    expect(having("runtime: true")).toEqual(["a", "b", "c"]);
    expect(having("runtime: { clusters: [b, d] }")).toEqual(["b", "c"]);
    expect(having("")).toEqual(["c"]);
  });

  it("takes a cluster's keys over the shared ones, and adds up their labels", () => {
    const { prod } = runtimes(`
runtime: { image: a, imagePullSecrets: pull, agent: true, namespaceLabels: { team: gpu } }
clusters:
  prod:
    runtime: { image: b, imagePullSecrets: ~, agent: false, namespaceLabels: { agent: true }, nodeSelector: { count: 8 } }
`);
    expect(prod.runtime).toEqual({
      image: "b",
      imagePullSecrets: ["pull"],
      agent: false,
      namespace: "kubegraft-system",
      nodeSelector: { count: "8" },
    });
    expect(prod.namespaceLabels).toEqual({
      "pod-security.kubernetes.io/enforce": "privileged",
      team: "gpu",
      agent: "true",
    });
  });

  it.each([
    ["runtime: maybe", 1, "runtime must be true, false or a map"],
    ["runtime:\n  agent:\n    nodeSelecter: {}", 3, 'unknown key "nodeSelecter" in runtime.agent'],
    ["runtime:\n  image: https://example.com/a", 2, "runtime.image must be an image"],
    ["runtime:\n  tolerations:\n    - effect: NoSchedule", 3, "needs a `key`"],
    ["runtime:\n  clusters: [defualt]", 2, 'there is no cluster "defualt"'],
    ["runtime:\n  dependsOn: cni", 2, 'kubegraft depends on "cni", which is not a package'],
    ["clusters:\n  a:\n    runtime: { baseImage: node }", 3, 'unknown key "baseImage"'],
    ["runtime: true\nclusters:\n  a: { packages: [kubegraft] }", 3, "is not listed among the `packages`"],
    ["runtime: true\npackages:\n  kubegraft: { source: { local: a } }", 3, "one of that name already"],
  ])("refuses %j", (config, line, message) => {
    const refusal = { place: `kubegraft.yaml:${line}`, message: expect.stringContaining(message), exitCode: 2 };
    expect(() => load(config)).toThrow(expect.objectContaining(refusal));
  });
});
