import { configDefaults, defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    // `make test-engines` runs these.
    exclude: [...configDefaults.exclude, "test/engines/**"],
    globalSetup: "test/support/bytecode.ts",
    // Go's default would spend a tenth of the time of helm and kustomize on collecting garbage.
    env: { GOGC: "300" },
    // Most of the time goes to child processes, so the runner needs no core to itself.
    maxWorkers: "100%",
    // Tests start real programs; these limits catch hangs and measure nothing.
    testTimeout: 180_000,
    hookTimeout: 300_000,
  },
});
