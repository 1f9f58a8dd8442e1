import { KubegraftError } from "../base/errors.ts";
import { openArchive } from "../system/archive.ts";
import { readPath, withoutTopFolder } from "./snapshot.ts";
import type { SourceFiles } from "./source.ts";

export async function unpackChart(data: Buffer, origin: string): Promise<SourceFiles> {
  const files = await readPath(withoutTopFolder(await openArchive(data, origin)), "", origin);
  if (files.tree.has("Chart.yaml")) return files;
  throw new KubegraftError("not-a-chart", `${origin} holds no Chart.yaml`);
}

export function digestMismatch(subject: string, published: string, actual: string): KubegraftError {
  const message = `${subject} does not match its published digest\n  published: ${published}\n  received:  ${actual}`;
  return new KubegraftError("digest-mismatch", message, {
    hint: "The download is damaged or was tampered with. Try again; if it stays so, tell the publisher.",
  });
}
