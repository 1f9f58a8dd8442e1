// Object patches change rendered objects, in kustomize's two forms: strategic merge and JSON Patch.
export { applyObjectPatch, type PatchContext } from "./apply.ts";
export { type ObjectPatch, parseObjectPatches } from "./parse.ts";
