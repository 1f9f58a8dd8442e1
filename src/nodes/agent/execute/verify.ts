import { KubegraftError } from "../../../base/errors.ts";
import { describeUnmet, unmetBy } from "../../rules/kernel-arguments.ts";
import type { Disk } from "../host/disk.ts";
import { runningArguments } from "../host/kernel.ts";
import type { Applied, Journal } from "../state/format.ts";
import { differenceOf, snapshotOf } from "../state/snapshot.ts";

/**
 * Checks that the change is still in place after its actions. A file that is rewritten at each boot must fail here: if
 * it counted as drift, `repairDrift` would reboot the node for ever.
 */
export function verify(disk: Disk, applied: Applied, journal: Journal): void {
  for (const edit of journal.edits) {
    if (edit.type !== "file" || !journal.next.files.some(({ path }) => path === edit.path)) continue;
    const difference = differenceOf(snapshotOf(disk.read(edit.path)), edit.after);
    if (difference) throw failed(`${edit.path} ${difference} after the actions: something else on the node writes it`);
  }
  if (journal.edits.some(({ type }) => type === "grubby" || type === "update-grub"))
    verifyKernel(runningArguments(disk), applied, journal);
}

function verifyKernel(running: readonly string[], { kernel }: Applied, { next, cmdline }: Journal): void {
  const wanted = next.kernel?.arguments ?? [];
  const unmet = unmetBy(running, wanted);
  if (unmet.length > 0) throw failed(`the kernel booted without ${describeUnmet(unmet)}`);

  // The node may have the same argument from elsewhere, so require only that our copy is gone.
  const count = (args: readonly string[], argument: string): number => args.filter((each) => each === argument).length;
  const left = (kernel?.writtenTo ? kernel.arguments : [])
    .filter((argument) => !wanted.includes(argument) && !kernel?.original.includes(argument))
    .filter((argument) => cmdline.includes(argument) && count(running, argument) >= count(cmdline, argument));
  if (left.length > 0) throw failed(`the kernel still booted with ${left.join(" ")}`);
}

function failed(message: string): KubegraftError {
  return new KubegraftError("not-verified", message);
}
