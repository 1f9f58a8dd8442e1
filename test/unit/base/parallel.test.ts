import { expect, test } from "vitest";
import { limiter } from "../../../src/base/parallel.ts";

test("of the tasks that wait, the heaviest starts first, and equals keep their order", async () => {
  const inTurn = limiter(1);
  const started: string[] = [];
  const weights = { first: 0, light: 1, heavy: 9, twin: 1, plain: undefined, middle: 5 };
  await Promise.all(Object.entries(weights).map(([name, weight]) => inTurn(async () => started.push(name), weight)));
  expect(started).toEqual(["first", "heavy", "middle", "light", "twin", "plain"]);
});
