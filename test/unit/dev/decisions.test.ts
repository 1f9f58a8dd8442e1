import { expect, it } from "vitest";
import { preview } from "../../../scripts/dev/preview.ts";
import { fieldsOnlyIn } from "../../../scripts/dev/schema-probe.ts";

const object = (name, data, metadata = {}) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name, ...metadata },
  data,
});
const MARKED = { annotations: { unit: "a" } };

it("previews a changed or new object under the metadata that the render gave it", () => {
  const rendered = [object("a", 1, MARKED), object("foreign", 1)];
  expect(preview(rendered, [object("a", 1)], [object("a", 2), object("new", 1)])).toEqual([
    object("a", 2, MARKED),
    object("foreign", 1),
    object("new", 1),
  ]);
});

it("gives no preview of an object that the app edits or deletes", () => {
  expect(preview([object("a", "edited")], [object("a", 1)], [object("a", 2)])).toBeUndefined();
  expect(preview([], [object("a", 1)], [object("a", 2)])).toBeUndefined();
  expect(preview([object("a", "edited")], [object("a", 1)], [object("a", 1)])).toEqual([object("a", "edited")]);
});

it("probes the topmost new fields, in lists and maps too, but none that was accepted anyway", () => {
  const schema = (properties) => ({
    properties: {
      list: { items: { properties } },
      map: { additionalProperties: { properties } },
      open: { "x-kubernetes-preserve-unknown-fields": true, properties },
    },
  });
  expect(fieldsOnlyIn(schema({ old: {}, added: { properties: { below: {} } } }), schema({ old: {} }))).toEqual([
    { path: "list[0].added", body: { list: [{ added: true }] } },
    { path: "map.key.added", body: { map: { key: { added: true } } } },
  ]);
});
