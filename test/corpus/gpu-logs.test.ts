import { readdirSync, readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { judgeLog } from "../../src/gpu/logs/judge.ts";
import { describeShared, shared } from "../support/shared.ts";
import { SAVED_FORMS } from "../unit/gpu/logs/samples.ts";

/** Labels taken from the text around a log, which the log itself does not show. */
const NOT_IN_THE_LOG = {
  "allreduce-gb200-72gpu.log": { gpu: "NVIDIA Graphics Device" },
  "fail-unhandled-system-error.log": { collective: null },
};

describeShared("real GPU logs", () => {
  const { files } = JSON.parse(readFileSync(shared("gpu-logs/expected.json"), "utf8"));
  const names = readdirSync(shared("gpu-logs")).filter((name) => name.endsWith(".log"));
  const read = (name) => readFileSync(shared("gpu-logs", name), "utf8");

  it.each(names)("%s gives its expected figures and verdict", (name) => {
    const { source, copy, excerpt, note, ...expected } = files[name];
    const unnamedGpu = expected.rankLines === 0 ? { gpu: null } : {};
    expect(judgeLog(read(name))).toMatchObject({ ...expected, ...unnamedGpu, ...NOT_IN_THE_LOG[name] });
  });

  it("blames hardware only where the log shows a faulty GPU", () => {
    const blamed = names.filter((name) => judgeLog(read(name)).blame === "hardware");
    expect(blamed).toEqual(
      names.filter((name) => /^(hardware|remap-pending|uncorrectable-ecc)$/.test(files[name].cause)),
    );
  });

  it.each(Object.keys(SAVED_FORMS))("reads each the same with %s", (form) => {
    for (const name of names) expect(judgeLog(SAVED_FORMS[form](read(name))), name).toEqual(judgeLog(read(name)));
  });

  it("passes no log that is cut before its summary", () => {
    for (const name of names.filter((name) => files[name].verdict === "pass")) {
      const text = read(name);
      const end = Math.max(
        ...["Out of bounds", "+\n", "}"].map((last) =>
          files[name].kind === "nccl" && last !== "Out of bounds" ? -1 : text.lastIndexOf(last),
        ),
      );
      expect(end, name).toBeGreaterThan(0);
      for (let step = 0; step < 20; step++)
        expect(judgeLog(text.slice(0, end - Math.floor((step * end) / 20))).verdict, name).not.toBe("pass");
    }
  });
});
