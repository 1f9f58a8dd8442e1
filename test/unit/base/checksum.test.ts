import fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { checksum, treeChecksum } from "../../../src/base/checksum.ts";
import { tempFolder, treeOf } from "../../support/folders.ts";
import { seeded } from "../../support/fuzz.ts";

afterEach(() => vi.unstubAllEnvs());

const parts = fc.array(
  fc.uint8Array({ maxLength: 40 }).map((bytes) => Buffer.from(bytes)),
  { maxLength: 6 },
);

test("every byte of every part counts, wherever the parts are cut", () => {
  const property = fc.property(parts, (pieces) => {
    const whole = Buffer.concat(pieces);
    expect(checksum(pieces)).toBe(checksum([whole]));
    const altered = [...whole].map((byte, at) => Buffer.from(whole).fill(byte ^ 1, at, at + 1));
    const all = [whole, Buffer.concat([whole, Buffer.alloc(1)]), ...altered];
    expect(new Set(all.map((each) => checksum([each]))).size).toBe(all.length);
  });
  fc.assert(property, seeded(9, 100));
});

test("a tree's checksum covers names, modes and where each file ends, but not the order of reading", () => {
  const tree = treeOf({ a: "xy", b: "z" });
  const others = [
    treeOf({ a: "x", b: "yz" }),
    treeOf({ a: "xy", c: "z" }),
    treeOf({ a: "xy", b: "z", c: "" }),
    new Map([...tree].map(([path, file]) => [path, { ...file, executable: path === "a" }])),
  ];
  expect(new Set([tree, ...others].map((each) => treeChecksum(each))).size).toBe(5);
  expect(treeChecksum(treeOf({ b: "z", a: "xy" }))).toBe(treeChecksum(tree));
});

test("a fingerprint is the same in every run with one cache, and differs in another", async () => {
  const inNewProcess = async (cache: string) => {
    vi.stubEnv("KUBEGRAFT_CACHE", cache);
    vi.resetModules();
    return (await import("../../../src/system/cache.ts")).fingerprint(treeOf({ a: "x" }));
  };
  const cache = tempFolder();
  const first = await inNewProcess(cache);
  expect(await inNewProcess(cache)).toBe(first);
  expect(await inNewProcess(tempFolder())).not.toBe(first);
});
