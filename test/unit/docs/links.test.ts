import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { CHECKOUT } from "../../support/project.ts";

const MANUAL = readdirSync(join(CHECKOUT, "docs")).map((name) => `docs/${name}`);
const prose = (page: string) => readFileSync(join(CHECKOUT, page), "utf8").replace(/^```.*?^```/gms, "");
const anchors = (page: string) =>
  [...prose(page).matchAll(/^#+ (.+)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

it("every link in the manual leads somewhere", () => {
  const broken = ["README.md", ...MANUAL].flatMap((page) =>
    [...prose(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].flatMap(([link, file, anchor]) => {
      const target = file ? join(dirname(page), file) : page;
      return existsSync(join(CHECKOUT, target)) && (!anchor || anchors(target).includes(anchor))
        ? []
        : `${page} ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});

it("the README lists every page", () => {
  expect(MANUAL.filter((page) => !prose("README.md").includes(`](${page})`))).toEqual([]);
});
