export { reviewJson } from "./format/json.ts";
export { markdownLines } from "./format/markdown.ts";
export { textLines } from "./format/text.ts";
export { review } from "./review.ts";
export { risksNamed } from "./risks/catalogue.ts";
export { openSides } from "./sides/open.ts";
