// How the kernel reads a name that its command line gives more than once.

/** The kernel and the initramfs add up these arguments' values. */
export const ADDITIVE = new Set(["console", "modprobe.blacklist", "rd.driver.blacklist", "rd.driver.pre"]);
/** Each `hugepages` counts for the `hugepagesz` before it. */
const POSITIONAL = new Set(["hugepagesz", "hugepages"]);

export interface UnmetArgument {
  readonly argument: string;
  /** The later argument that overrides this one. It is absent if the wanted argument is missing altogether. */
  readonly overriddenBy?: string;
}

export function nameOf(argument: string): string {
  return argument.replace(/=.*/, "");
}

/** Returns an argument's name as the kernel compares it, with a dash equal to an underscore. */
export function parameterOf(argument: string): string {
  return nameOf(argument).replaceAll("-", "_");
}

/** Returns, by parameter, the arguments that take effect only if no later argument has the same name. */
export function mustComeLast(args: readonly string[]): Map<string, string> {
  const all = args.map((argument) => [parameterOf(argument), argument] as const);
  return new Map(all.filter(([parameter]) => !ADDITIVE.has(parameter) && !POSITIONAL.has(parameter)));
}

/** The wanted arguments that have no effect on this command line. */
export function unmetBy(commandLine: readonly string[], wanted: readonly string[]): UnmetArgument[] {
  const [ours, winners] = [mustComeLast(wanted), mustComeLast(commandLine)];
  const settingOf = (argument: string): string => argument.slice(nameOf(argument).length);
  return wanted.flatMap((argument): UnmetArgument[] => {
    if (!commandLine.includes(argument)) return [{ argument }];
    const parameter = parameterOf(argument);
    const winner = ours.get(parameter) === argument ? winners.get(parameter) : undefined;
    return winner !== undefined && settingOf(winner) !== settingOf(argument)
      ? [{ argument, overriddenBy: winner }]
      : [];
  });
}

export function describeUnmet(unmet: readonly UnmetArgument[]): string {
  return unmet
    .map(({ argument, overriddenBy }) => (overriddenBy ? `${argument} (overridden by ${overriddenBy})` : argument))
    .join(" ");
}
