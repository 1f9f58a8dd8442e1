import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { IMAGES } from "../images.ts";
import { NODE_NAMES } from "../network.ts";
import { describeRun, runCheck } from "./checks.ts";
import type { Point } from "./point.ts";

const BYTES = 200 * 1024;
/** This line holds characters that the kubelet or a shell might mistake for syntax. */
const LINE = `$(HOME) $$ "é" 'x' \\ \t\r\n`;
/** Linux accepts a variable of 131,072 bytes, counting the name, `=` and the terminator. */
const LONGEST_THAT_FITS = 131_072 - "EDGE=\0".length;

const SCRIPT = `
set -e
echo "$2  $LARGE_FILE" | sha256sum --check
test -z "$LARGE"
echo "large $(wc -c < "$LARGE_FILE")"
echo "edge \${#EDGE}"
test "$SMALL" = "$1"
test "$(printf %s "$SMALL" | sha256sum)" = "$3  -"
`;

export const largeVariable: Point = {
  name: "large-variable",
  claim: "a 200 KB variable reaches its container through the ConfigMap",
  async prove(site) {
    const lines = LINE.repeat(BYTES / Buffer.byteLength(LINE));
    const large = lines + "x".repeat(BYTES - Buffer.byteLength(lines));
    const status = await runCheck(
      site,
      {
        name: "large-variable",
        type: "custom",
        image: IMAGES.mpi,
        command: ["/bin/sh", "-c", SCRIPT, "check", LINE, digestOf(large), digestOf(LINE)],
        env: [
          { name: "LARGE", value: large },
          { name: "EDGE", value: "x".repeat(LONGEST_THAT_FITS) },
          { name: "SMALL", value: LINE },
        ],
        custom: { metrics: ["large", "edge"].map((name) => ({ name, pattern: `^${name} (\\d+)` })) },
      },
      NODE_NAMES.slice(0, 1),
    );
    assert.equal(status.verdict, "Passed", describeRun(status));
    const seen = (metric: string): number | undefined =>
      status.measurements?.find(({ name }) => name === `${metric}.last`)?.value;
    assert.deepEqual([seen("large"), seen("edge")], [BYTES, LONGEST_THAT_FITS]);
    return [
      `the container read ${BYTES} bytes from $LARGE_FILE, with the right SHA-256`,
      `a variable of ${LONGEST_THAT_FITS} bytes, the longest that exec takes, stayed a variable`,
    ];
  },
};

function digestOf(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}
