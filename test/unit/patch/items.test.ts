import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { parse, stringify } from "yaml";
import { carryPatch, createPatch } from "../../../src/patch/index.ts";
import { textsOf, treeOf } from "../../support/folders.ts";
import { seeded } from "../../support/fuzz.ts";
import { conflict, patchOf, upgrade } from "./support.ts";

type Item = Record<string, unknown>;

const list = (...items: Item[]) => stringify({ items }, { aliasDuplicateObjects: false });
const rule = (resources: string, verbs = "get list", group = ""): Item => ({
  apiGroups: [group],
  resources: resources.split(" "),
  verbs: verbs.split(" "),
});
const alert = (name: string, wait = "5m", severity = "warning"): Item => ({
  alert: name,
  expr: "up > 0",
  for: wait,
  labels: { severity },
});
const carry = (base: Item[], ours: Item[], theirs: Item[]) => upgrade(list(...base), list(...ours), list(...theirs));

describe("an item without a name", () => {
  it("keeps its edit when a look-alike has its old lines", () => {
    const rules = carry(
      [rule("pods")],
      [rule("pods", "get list delete")],
      [rule("pods", "get list watch"), rule("secrets")],
    );
    expect(rules.text).toBe(list(rule("pods", "get list delete watch"), rule("secrets")));
    const alerts = carry([alert("Down")], [alert("Down", "5m", "none")], [alert("Down", "10m"), alert("Slow")]);
    expect(alerts.text).toBe(list(alert("Down", "10m", "none"), alert("Slow")));
  });

  it("is told from another with the same subject by its other fields", () => {
    const [mild, grave] = [alert("Full"), alert("Full", "5m", "critical")];
    const added = { ...alert("Full", "5m", "info"), expr: "up > 2" };
    const { text } = carry([mild, grave], [{ ...mild, for: "1h" }, grave], [added, { ...mild, expr: "up > 1" }, grave]);
    expect(text).toBe(list(added, { ...mild, expr: "up > 1", for: "1h" }, grave));
  });

  it("stays the same item when its template is only spelt differently", () => {
    const text = (host: string, more = "") => `rules:\n- host: ${host}\n  a: 1\n  b: 1\n${more}`;
    const { text: merged } = upgrade(text("{{ .h }}"), text("{{ .h }}", "  c: 1\n"), text("{{ $.h | quote }}"));
    expect(merged).toBe(text("{{ $.h | quote }}", "  c: 1\n"));
  });

  it("does not pass an edit of its template actions to another", () => {
    const text = (name: string, value: string) => `- alert: ${name}\n  {{- with ${value} }}\n  for: 1m\n  {{- end }}\n`;
    const { result } = upgrade(text("Down", ".a"), text("Down", ".b"), text("Slow", ".a"));
    expect(conflict(result).message).toMatch(/written for \[Down\], and would land in \[Slow\]/);
  });

  it("takes additions to its subject from both sides", () => {
    expect(carry([rule("a b")], [rule("a b c")], [rule("z a b")]).text).toBe(list(rule("z a b c")));
  });

  it.each<[string, Item, Item[]]>([
    ["has other resources", rule("pods"), [rule("secrets")]],
    ["has more resources", rule("pods"), [rule("pods secrets")]],
    ["is split", rule("pods secrets"), [rule("pods"), rule("secrets")]],
    ["is in another API group", rule("*", "get", "apps"), [rule("*", "get", "batch")]],
    ["is another alert", alert("Down"), [alert("Slow")]],
    ["is another port", { port: 80, protocol: "TCP" }, [{ port: 443, protocol: "TCP" }]],
    ["is another host", { host: "a", tls: true }, [{ host: "b", tls: true }]],
    ["is another toleration", { key: "a", operator: "Exists" }, [{ key: "b", operator: "Exists" }]],
    ["refers to another object", { ref: { name: "a" }, x: 1 }, [{ ref: { name: "b" }, x: 1 }]],
    ["keeps little", { a: 1, b: 1, c: 1 }, [{ a: 2, b: 2, c: 1 }]],
    [
      "has two heirs",
      { a: 1, b: 1, c: 1 },
      [
        { a: 2, b: 1, c: 1 },
        { a: 1, b: 2, c: 1 },
      ],
    ],
  ])("stops the merge if it %s", (_, item, theirs) => {
    const { result } = carry([item], [{ ...item, mine: true }], theirs);
    expect(conflict(result).message).toMatch(/it was written for items\[/);
  });
});

it("an edit lands in the item that it was written for, or stops", () => {
  const kinds: ((subject: string) => Item)[] = [
    (subject) => rule(subject),
    (subject) => alert(subject),
    (subject) => ({ effect: "NoSchedule", key: subject, operator: "Exists" }),
    (subject) => ({ mountPath: subject, name: "data", readOnly: true }),
  ];
  const edits: ((item: Item) => Item)[] = [
    (item) => ({ ...item, mine: 1 }),
    (item) => ({ mine: 1, ...item }),
    (item) => ({ ...item, mode: "mine" }),
    (item) => ({ ...item, mode: undefined }),
    (item) => ({ ...item, tags: ["x", "y", "mine"] }),
    (item) => ({ ...item, tags: ["x"] }),
  ];
  const changes: Item[] = [{}, {}, { wait: 2 }, { theirs: 1 }];
  const subjects = (pool: string) => fc.shuffledSubarray([...pool], { minLength: 1, maxLength: pool.length - 1 });
  let [carried, possible] = [0, 0];
  fc.assert(
    fc.property(
      fc.constantFrom(...kinds),
      fc.constantFrom(...edits),
      subjects("abcd"),
      subjects("abcde"),
      fc.array(fc.constantFrom(...changes), { minLength: 4, maxLength: 4 }),
      (kind, edit, old, fresh, changed) => {
        const item = (subject: string): Item => ({ ...kind(subject), wait: 1, mode: "old", tags: ["x", "y"] });
        const [base, theirs] = [old.map(item), fresh.map((subject, at) => ({ ...item(subject), ...changed[at] }))];
        const edited = (items: Item[], names: string[]) =>
          items.map((one, at) => (names[at] === "a" ? edit(one) : one));
        // A name alone decides while only one item has it, so a mount at another path may be the same mount.
        fc.pre(old.includes("a") && (fresh.includes("a") || !("name" in item("a"))));
        const tree = (items: Item[]) => treeOf({ "f.yaml": list(...items) });
        const patch = patchOf(createPatch(tree(base), tree(edited(base, old))));
        const { result } = carryPatch(patch, tree(base), tree(theirs));
        if (fresh.includes("a")) possible++;
        if (result.verdict === "conflict") return;
        if (fresh.includes("a")) carried++;
        else expect(result.verdict).toBe("upstream");
        expect(parse(textsOf(result.tree)["f.yaml"] ?? "")).toEqual(parse(list(...edited(theirs, fresh))));
      },
    ),
    seeded(20240601, 150),
  );
  expect(carried / possible).toBeGreaterThan(0.7);
});
