import { type Value, valueAt } from "../../objects/object.ts";

/** Tests an object's labels or annotations. */
export type LabelMatcher = (labels: Value | undefined) => boolean;

const KEY = String.raw`(?<key>[\w./-]+)`;
const REQUIREMENTS = [
  String.raw`(?<operator>!?)\s*${KEY}`,
  String.raw`${KEY}\s*(?<operator>==?|!=)\s*(?<values>[^\s=!(),]*)`,
  String.raw`${KEY}\s+(?<operator>in|notin)\s*\((?<values>[^()]*)\)`,
].map((pattern) => new RegExp(`^${pattern}$`));

/** Parses kubectl's `-l` syntax, such as `app=web,tier in (a,b),!canary`. Returns nothing for invalid text. */
export function parseSelector(text: string): LabelMatcher | undefined {
  const requirements = text.split(/,(?![^(]*\))/).map((part) => parseRequirement(part.trim()));
  if (!requirements.every((requirement) => requirement !== undefined)) return undefined;
  return (labels) => requirements.every((requirement) => requirement(labels));
}

function parseRequirement(text: string): LabelMatcher | undefined {
  const { key, operator = "", values } = REQUIREMENTS.map((form) => form.exec(text)).find(Boolean)?.groups ?? {};
  if (key === undefined) return undefined;
  const allowed = values?.split(",").map((value) => value.trim());
  const negated = ["!", "!=", "notin"].includes(operator);
  return (labels) => {
    const value = valueAt(labels, key);
    return negated !== (value !== undefined && (allowed?.includes(String(value)) ?? true));
  };
}
