import { expect, it } from "vitest";
import { TestProject } from "../support/project.ts";

const project = new TestProject();

/** The help of a command and of all below it, by the words that name each. */
async function helpsOf(...words: string[]): Promise<[string, string][]> {
  const { stdout } = await project.ok(...words, "--help");
  const listed = /^Commands:\n(.*?)(\n\n|$(?!\n))/ms.exec(stdout)?.[1] ?? "";
  const names = [...listed.matchAll(/^ {2}([a-z][\w-]*)/gm)].map(([, name]) => name).filter((name) => name !== "help");
  const below = await Promise.all(names.map((name) => helpsOf(...words, name)));
  return [[["kubegraft", ...words].join(" "), stdout], ...below.flat()];
}

it("every command's help has --verbose, and examples which use only its own options", async () => {
  const helps = await helpsOf();
  expect(helps.map(([command]) => command)).toEqual(
    expect.arrayContaining(["kubegraft patch save", "kubegraft image"]),
  );
  expect(helps.filter(([, help]) => !help.includes("--verbose"))).toEqual([]);
  const faults = helps.flatMap(([command, help]) => {
    const [usage, examples = ""] = help.split("\nExamples:\n");
    if (usage.includes("\nCommands:")) return [];
    const own = examples.split("\n").filter((line) => `${line} `.includes(`${command} `));
    if (own.length === 0) return [`${command} has no example`];
    const flags = own.join(" ").match(/(?<= )--?[a-zA-Z][\w-]*/g) ?? [];
    return flags.filter((flag) => !usage.includes(flag)).map((flag) => `${command} has no ${flag}`);
  });
  expect(faults).toEqual([]);
});
