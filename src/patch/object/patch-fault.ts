/** Why a patch does not fit a value. `applyObjectPatch` adds which patch and which object. */
export class PatchFault extends Error {
  readonly hint: string | undefined;

  constructor(message: string, hint?: string) {
    super(message);
    this.hint = hint;
  }
}
