export { applyObjectPatch, type PatchContext } from "./apply.ts";
export { type ObjectPatch, parseObjectPatches } from "./parse.ts";
