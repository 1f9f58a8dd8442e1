import { KubegraftError } from "../../../src/base/errors.ts";
import { prepareTree } from "../../../src/prepare/index.ts";
import type { PrepareStep } from "../../../src/project/config/upstream.ts";
import { textsOf, treeOf } from "../../support/folders.ts";

export function prepared(files: Record<string, string>, ...steps: PrepareStep[]): Record<string, string> {
  return textsOf(prepareTree(treeOf(files), steps, "1.2.3"));
}

/** Returns the message and hint of the error that the steps fail with. */
export function refusal(files: Record<string, string>, ...steps: PrepareStep[]): string {
  try {
    prepared(files, ...steps);
  } catch (error) {
    if (error instanceof KubegraftError) return `${error.message}\n${error.hint}`;
    throw error;
  }
  throw new Error("the steps did not fail");
}
