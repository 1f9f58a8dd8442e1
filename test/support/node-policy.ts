/** A policy's actions from their names in a plan: `Drain Restart:a.service`. */
export const actions = (names: string) =>
  names.split(" ").map((name) => {
    const [type, serviceName] = name.split(":");
    return { type, ...(serviceName && { [type.toLowerCase()]: { serviceName } }) };
  });

export const fileEntries = (byPath: Record<string, string>) =>
  Object.entries(byPath).map(([path, names]) => ({ path, actions: actions(names) }));
