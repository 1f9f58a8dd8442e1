import { describe, it } from "vitest";
import { ENGINES, useBed } from "./support/bed.ts";
import { CORPUS_BED, corpusProject } from "./support/corpus.ts";
import { expectSteady, start } from "./support/scenario.ts";

describe.each(ENGINES)("under %s, the corpus platform", (engine) => {
  const bed = useBed({ engines: [engine], ...CORPUS_BED });

  it("becomes ready from an empty cluster, and then nothing is written", { timeout: 3_600_000 }, async () => {
    const site = await start(bed, engine, corpusProject(), { stock: true });
    await site.synced({ seconds: 1500 });
    await expectSteady(bed, site);
  });
});
