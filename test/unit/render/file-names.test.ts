import fc from "fast-check";
import { expect, it } from "vitest";
import { identityOf } from "../../../src/objects/object.ts";
import { fileNameOf, fileNamesOf } from "../../../src/render/file-names.ts";
import { object } from "../../support/manifests.ts";

it.each([
  [object("Deployment", "web", {}, { namespace: "home" }), "deployment_web.yaml"],
  [object("Role", "web", {}, { namespace: "kube-system" }), "role_kube-system_web.yaml"],
  [object("Certificate", "tls"), "certificate.cert-manager.io_tls.yaml"],
  [object("ConfigMap", "kustomization"), "configmap_kustomization.yaml"],
  [object("ClusterRole", "system:Viewer"), expect.stringMatching(/^clusterrole_system-viewer\+[0-9a-f]{10}\.yaml$/)],
])("names a file readably", (given, name) => {
  expect(fileNameOf(given, "home")).toEqual(name);
});

it("gives different objects different portable names, whatever their case", () => {
  const word = fc.string({
    unit: fc.constantFrom("a", "A", "_", "-", ".", ":", "/", "é", "x".repeat(150)),
    minLength: 1,
    maxLength: 3,
  });
  const objects = fc.record({
    apiVersion: fc.constantFrom("v1", "a/v1", "a.a/v1", "events.k8s.io/v1"),
    kind: fc.constantFrom("Event", "DNSRecord", "DnsRecord"),
    metadata: fc.record({ name: word, namespace: fc.constantFrom("a", "home", undefined) }),
  });
  fc.assert(
    fc.property(fc.uniqueArray(objects, { selector: identityOf, minLength: 60, maxLength: 60 }), (all) => {
      const names = [...fileNamesOf(all, "home").values()];
      expect(new Set(names).size).toBe(all.length);
      for (const name of names) expect(name).toMatch(/^[a-z][a-z0-9._+-]{1,140}$/);
    }),
    { seed: 3 },
  );
});
