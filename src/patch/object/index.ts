// Object patches change rendered objects, in kustomize's two forms: strategic merge and JSON Patch.
export { applyObjectPatch } from "./apply.ts";
export { parseObjectPatches } from "./parse.ts";
