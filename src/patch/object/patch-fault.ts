/** Why a patch does not fit a value. `applyObjectPatch` adds which patch and which object. */
export class PatchFault extends Error {
  constructor(
    message: string,
    readonly hint?: string,
  ) {
    super(message);
  }
}
