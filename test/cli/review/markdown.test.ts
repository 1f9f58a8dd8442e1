import fc from "fast-check";
import MarkdownIt from "markdown-it";
import { expect, it } from "vitest";
import { crd, deployment, object } from "../../support/manifests.ts";
import { rendered, reviewOf, set } from "../../support/reviewing.ts";

const parser = new MarkdownIt({ html: true, linkify: true });
const range = (count: number) => Array.from({ length: count }, (_, index) => index);
const inPackage = (index: number, objects: object[]) => rendered(objects, { folder: `packages/package-${index}/main` });

it("keeps chart text inside code, whatever it holds", async () => {
  const PIECES = [
    "`",
    "```",
    "\n",
    "\r",
    "\n```\n",
    "</details>",
    "</code>",
    "<img src=x>",
    "<!--",
    "@team",
    "[a](http://e.com)",
    "|",
    "\\",
    "*",
    " ",
    "\u2028",
    "\u202e",
    "\x1b[2J",
    "# ",
  ];
  const hostile = fc
    .array(fc.constantFrom(...PIECES), { maxLength: 5 })
    .chain((pieces) =>
      fc.constantFrom(`${pieces.join("")}EVIL`, `EVIL${pieces.join("")}`, `${pieces.join("")}EVIL${pieces.join("")}`),
    );
  await fc.assert(
    fc.asyncProperty(hostile, async (text) => {
      const pod = (extra: object) =>
        deployment("app", { containers: [{ name: text, image: "example.com/app:1", ...extra }] });
      const widget = (field: object) => crd("Widget", { schema: { properties: { [text]: field } } });
      const lock = (version: string) => ({
        "kubegraft.lock": JSON.stringify({
          lockVersion: 1,
          packages: {
            app: {
              sources: [{ origin: "o", version, tree: `sha256:${"0".repeat(64)}` }],
              tree: `sha256:${"0".repeat(64)}`,
            },
          },
        }),
      });
      const before = {
        ...lock("1"),
        ...rendered([
          pod({ startupProbe: {} }),
          widget({ enum: [text] }),
          object("Namespace", text),
          object("ConfigMap", "c", { data: { a: "a\nb\n" } }),
        ]),
      };
      const after = {
        ...lock(text),
        [`patches/app/x${text.replace(/[/\n\r\u2028]/g, "")}.diff`]: "",
        ...rendered([
          set(pod({ securityContext: { capabilities: { add: [text] } } }), "spec.template.metadata.annotations", {
            [`checksum/${text}`]: "1",
          }),
          widget({ enum: [], [text]: text, "x-kubernetes-validations": [{ rule: text }] }),
          object("ConfigMap", "c", { data: { a: `a\n${text}\n`, [text]: text } }),
          object("ClusterRole", text, { rules: [{ apiGroups: [text], resources: [text], verbs: [text] }] }),
          object("ValidatingWebhookConfiguration", "w", { webhooks: [{ name: text }] }),
        ]),
        ...rendered([object(`K${text.replaceAll("/", "")}`, "k")], {
          cluster: "other",
          folder: `packages/${text.replaceAll("/", "")}/main`,
        }),
      };
      const { markdown } = await reviewOf(before, after);
      const html = parser.render(markdown);
      const outside = html.replace(/<code[^>]*>[^<]*<\/code>/g, "");
      expect(html).toContain("EVIL");
      expect(outside).not.toMatch(
        /EVIL|@|`|<(?!\/?(h2|h3|p|ul|li|strong|table|thead|tbody|tr|th|td|pre|details|summary)>)/,
      );
      expect(outside.match(/<details>/g)?.length).toBe(outside.match(/<\/details>/g)?.length);
      expect(markdown).not.toMatch(/[^\P{Cc}\n]|[\u2028\u202e]/u);
    }),
    { seed: 7, numRuns: 150 },
  );
});

it("folds the least important details to stay under GitHub's limit", async () => {
  const big = (index: number, word: string) =>
    object("ConfigMap", `big-${index}`, {
      data: {
        file: range(300)
          .map((line) => `${word} ${line} 語`)
          .join("\n"),
      },
    });
  const side = (word: string, extra: object) =>
    Object.assign(
      {},
      ...range(60).map((index) => inPackage(index, [big(index, word), deployment(`app-${index}`, extra)])),
    );
  const { markdown } = await reviewOf(side("old", {}), side("new", { hostPID: true }));
  expect(Buffer.byteLength(markdown)).toBeLessThan(65_536);
  expect(markdown.length).toBeGreaterThan(55_000);
  expect(markdown.match(/: uses hostPID/g)).toHaveLength(60);
  expect(markdown.match(/\+ spec\.template\.spec\.hostPID: true/g)).toHaveLength(60);
  expect(markdown).toMatch(/# and \d+ more lines[\s\S]*<\/details>\n\n_This comment is shortened/);
});

it("gives up everything else before the name of a risky object", async () => {
  const { markdown } = await reviewOf(
    Object.assign({}, ...range(1000).map((index) => inPackage(index, [object("Namespace", `namespace-${index}`)]))),
    {},
  );
  expect(markdown.length).toBeLessThan(65_536);
  expect(new Set(markdown.split("### Details")[0].match(/namespace-\d+/g)).size).toBe(1000);
});

it("names every privilege that a workload gains", async () => {
  const containers = [{ name: "main", securityContext: { privileged: true } }];
  const { markdown, text } = await reviewOf(
    [],
    [deployment("app", { hostNetwork: true, hostPID: true, hostIPC: true, containers })],
  );
  for (const output of [markdown, text]) expect(output.split("Details")[0]).toContain("is privileged");
});

it("keeps the facts of a grave risk among very many slight ones", async () => {
  const side = (pod: object) => range(400).map((index) => deployment(`${"long-".repeat(35)}${index}`, pod));
  const { markdown } = await reviewOf([...side({}), object("Namespace", "data")], side({ hostname: "h" }));
  expect(markdown.length).toBeLessThan(65_536);
  expect(markdown).toContain("pruning is not disabled");
});

it("still counts each risk where even their names do not fit", async () => {
  const { markdown } = await reviewOf(
    [...range(3000).map((index) => object("PersistentVolumeClaim", `claim-${index}`)), crd("Widget")],
    [],
  );
  expect(markdown.length).toBeLessThan(65_536);
  const named = markdown.split("### Details")[0].match(/claim-\d+/g)?.length ?? 0;
  expect(markdown).toContain(`${3000 - named} more objects, in \`app\``);
  expect(markdown).toMatch(/deletes-crd.*\n.*widgets\.example\.com/);
});
