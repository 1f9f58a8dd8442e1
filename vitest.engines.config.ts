import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/engines/**/*.test.ts"],
    env: { GOGC: "300" },
    // Each file runs a control plane and an engine of its own.
    maxWorkers: 2,
    // These limits catch hangs and measure nothing. A wait for an engine gives up sooner, and says why.
    testTimeout: 900_000,
    hookTimeout: 900_000,
  },
});
