import type { Certification, Link } from "../../api/certification.ts";
import type { NodeRecord } from "../../api/node-readiness.ts";

/** Returns a Certification's link faults that still count. A fault counts until both its nodes have a later result. */
export function unresolvedLinks(
  { metadata, status }: Certification,
  recordOf: (node: string) => NodeRecord | undefined,
): Link[] {
  return (status?.links ?? []).filter(({ nodes }) =>
    nodes.some((node) => recordOf(node)?.certification === metadata.name),
  );
}

export function describeLink({ groups, nodes }: Pick<Link, "groups" | "nodes">): string {
  const pair = nodes.join(" and ");
  return groups.length === 2 ? `between the groups ${groups.join(" and ")} (seen from ${pair})` : `between ${pair}`;
}
