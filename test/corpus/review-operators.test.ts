import { expect, it } from "vitest";
import { readTree } from "../../src/system/files.ts";
import { textsOf } from "../support/folders.ts";
import { gitRepository } from "../support/git.ts";
import { localProject } from "../support/project.ts";
import { describeShared, shared } from "../support/shared.ts";

const UPGRADES = [
  {
    name: "grafana-operator",
    folders: ["v5.4.1", "v5.13.0"],
    says: [
      "ghcr.io/grafana-operator/grafana-operator:v5.4.1 → ghcr.io/grafana/grafana-operator:v5.13.0",
      // The role was renamed, and only its rights on the new kinds are new.
      "delete on grafanaalertrulegroups, grafanacontactpoints, grafananotificationpolicies (grafana.integreatly.org)",
      "adds GrafanaAlertRuleGroup, GrafanaContactPoint and GrafanaNotificationPolicy",
      "spec.instanceSelector becomes immutable",
    ],
  },
  {
    name: "kubevirt-cdi-operator",
    folders: ["v1.58.0/templates", "v1.66.0/templates"],
    says: [
      "cdi-operator, cdi-uploadproxy, cdi-uploadserver} v1.58.0 → v1.66.0",
      "gains * on * (forklift.cdi.kubevirt.io)",
      "CDI: 23 fields added, 1 tightened",
      "requires ciphers and minTLSVersion",
    ],
  },
];

describeShared("the real upgrades", () => {
  it.each(UPGRADES)("of $name is summed up in 40 lines", async ({ name, folders, says }) => {
    const [before, after] = folders.map((folder) => textsOf(readTree(shared("operators", name, "upstream", folder))));
    const project = localProject({ [name]: before });
    await project.ok("update");
    gitRepository(project.root).commit({});
    project.replace(`upstream/${name}`, after);
    await project.ok("update");

    for (const format of ["text", "markdown"]) {
      const { stdout } = await project.ok("diff", "--format", format, "--fail-on", "high");
      const [summary, details] = stdout.split(/^(?:### )?Details$/m);
      expect(summary.split("\n").length).toBeLessThanOrEqual(40);
      for (const words of [...says, "upstream"]) expect(summary.replaceAll("`", "")).toContain(words);
      expect(details).toMatch(/containers\[name=[\w-]+\]\.image:/);
      expect(details).not.toContain("shortened");
    }
  });
});
