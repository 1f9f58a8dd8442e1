export interface ImageReference {
  /** The image's name, including the registry if the reference has one. */
  readonly repository: string;
  readonly registry: string | undefined;
  readonly tag: string | undefined;
  readonly digest: string | undefined;
}

const MAX_LENGTH = 512;
const HOST = /^([a-z\d]([-.a-z\d]*[a-z\d])?|\[[\da-f:]+\])(:\d+)?$/i;
const COMPONENT = /^[a-z\d]+((\.|__?|-+)[a-z\d]+)*$/;
const PARTS = /^(?<repository>[^@]+?)(:(?<tag>\w[-.\w]{0,127}))?(@(?<digest>sha256:[\da-f]{64}))?$/;

/** Reads `[registry/]name[:tag][@digest]` as container runtimes do. */
export function parseImageReference(text: string): ImageReference | undefined {
  const { repository, tag, digest } = (text.length <= MAX_LENGTH && PARTS.exec(text)?.groups) || {};
  if (repository === undefined) return undefined;
  const steps = repository.split("/");
  const registry = steps.length > 1 && /[.:]|^localhost$/.test(steps[0] ?? "") ? steps.shift() : undefined;
  const valid = (registry === undefined || HOST.test(registry)) && steps.every((step) => COMPONENT.test(step));
  return valid ? { repository, registry, tag, digest } : undefined;
}
