import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    // Tests start real programs; these limits catch hangs and measure nothing.
    testTimeout: 180_000,
    hookTimeout: 300_000,
  },
});
