// A container takes the last of its variables of one name, and most programs take the last of their flags of one name.
// So a change can stay in the text and still have no effect.
import { ANY_ITEM, type FlatObject, minus, valuesIn } from "./flatten.ts";
import type { ObjectHistory } from "./histories.ts";

/** Whether a later variable or flag now overrides a value that the patch sets, and did not in the old version. */
export function isDefeated(
  { before, after }: ObjectHistory,
  steps: readonly string[],
  was: readonly string[],
  is: readonly string[],
): boolean {
  // A flag that upstream itself gave several times adds to a list.
  const flags = settingsIn(before.without, steps).map(({ flag }) => flag);
  const repeatable = new Set(minus(flags, [...new Set(flags)]));
  const countIn = (flat: FlatObject, gained: readonly string[]): number => {
    const settings = settingsIn(flat, steps).filter(({ flag }) => !repeatable.has(flag));
    const last = new Map(settings.map(({ flag, words }) => [flag, words.join("=")]));
    const overridden = settings.filter(({ flag, words }) => last.get(flag) !== words.join("="));
    const slot = flat.get(steps.join(""));
    const shadowed = slot?.shadowed ?? [];
    const live = minus(slot?.values ?? [], shadowed);
    const dead = [...overridden.flatMap(({ words }) => words), ...shadowed.filter((value) => !live.includes(value))];
    return gained.filter((value) => dead.includes(value)).length;
  };
  return countIn(after.with, is) > countIn(before.with, was);
}

export function flagOf(value: string): string | undefined {
  return /^--?[a-z][\w.-]*(?=[= ]|$)/i.exec(value)?.[0];
}

/** Lists the flags of a command line, each with its words: `--level=1`, or `--level` and `1`. */
function settingsIn(flat: FlatObject, steps: readonly string[]): { flag: string; words: string[] }[] {
  if (steps.at(-1) !== ANY_ITEM) return [];
  const following = steps.at(-2) === ".command" ? valuesIn(flat, `${steps.slice(0, -2).join("")}.args[]`) : [];
  const words = [...valuesIn(flat, steps.join("")), ...following];
  return words.flatMap((word, index) => {
    const [flag, next] = [flagOf(word), words[index + 1]];
    if (flag === undefined) return [];
    return [{ flag, words: flag === word && next !== undefined && !flagOf(next) ? [word, next] : [word] }];
  });
}
