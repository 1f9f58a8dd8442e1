import { z } from "zod";
import { isImageReference } from "./image-reference.ts";

/** Short enough that `<package>.resources` is a valid label value, which Flux makes of it. */
const MAX_NAME_LENGTH = 53;

const text = z.string().min(1, "must not be empty");
const label = z.string().regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/, "must be lower-case letters, digits and dashes");
const namespace = label.max(63, "must be at most 63 characters");
export const packageName = label.max(MAX_NAME_LENGTH, `must be at most ${MAX_NAME_LENGTH} characters`);
const kubernetes = z.string().regex(/^v?1\.\d+(\.\d+)?$/, 'must be a Kubernetes version, such as "1.34"');

function oneOrMany<T extends z.ZodType>(item: T): z.ZodPreprocess<z.ZodArray<T>> {
  return z.preprocess((value) => (Array.isArray(value) || value === undefined ? value : [value]), z.array(item).min(1));
}

const anySource = {
  /** The folder of the package that this source fills. Default: its top. */
  into: text.optional(),
};
const remoteSource = {
  ...anySource,
  /** Allows unencrypted HTTP to a host that is not loopback. */
  plainHttp: z.boolean().optional(),
};
const versionedUrl = {
  ...remoteSource,
  /** Fills `{version}` in the URL. A range needs `tags`. */
  version: text.optional(),
  /** The git repository whose tags a range is resolved against. */
  tags: text.optional(),
  /** What precedes the version in those tags, such as `helm-chart-`. */
  tagPrefix: text.optional(),
};

export const sourceSchemas = {
  helm: z.strictObject({ helm: text, chart: text, version: text.optional(), ...remoteSource }),
  oci: z.strictObject({
    oci: text.startsWith("oci://", "must start with oci://"),
    version: text.optional(),
    digest: z
      .string()
      .regex(/^sha256:[0-9a-f]{64}$/, "must be sha256: and 64 hex digits")
      .optional(),
    ...remoteSource,
  }),
  git: z.strictObject({
    git: text,
    ref: text.optional(),
    version: text.optional(),
    tagPrefix: text.optional(),
    path: text.optional(),
    ...remoteSource,
  }),
  archive: z.strictObject({ archive: text, path: text.optional(), ...versionedUrl }),
  url: z.strictObject({ url: oneOrMany(text), ...versionedUrl }),
  local: z.strictObject({ local: text, ...anySource }),
};

export type SourceKind = keyof typeof sourceSchemas;
export type SourceOf<Kind extends SourceKind> = z.output<(typeof sourceSchemas)[Kind]>;
export type SourceSpec = SourceOf<SourceKind>;

const fromTo = z.strictObject({ from: text, to: text });

const stepSchemas = {
  remove: z.strictObject({ remove: oneOrMany(text) }),
  removeSubchart: z.strictObject({ removeSubchart: oneOrMany(text) }),
  move: z.strictObject({ move: fromTo }),
  copy: z.strictObject({ copy: fromTo }),
  replace: z.strictObject({
    replace: z
      .strictObject({
        files: oneOrMany(text),
        text: text.optional(),
        regex: text.optional(),
        with: z.string(),
        count: z.int().min(1).optional(),
      })
      .refine((step) => (step.text === undefined) !== (step.regex === undefined), "needs either `text` or `regex`"),
  }),
  dropObjects: z.strictObject({
    dropObjects: z
      .strictObject({ kind: text.optional(), name: text.optional(), namespace: text.optional() })
      .refine((step) => Object.keys(step).length > 0, "needs a `kind`, `name` or `namespace`"),
  }),
  moveNamespace: z.strictObject({ moveNamespace: z.strictObject({ from: namespace, to: namespace }) }),
};

export type StepKind = keyof typeof stepSchemas;
export type StepOf<Kind extends StepKind> = z.output<(typeof stepSchemas)[Kind]>;
export type Step = StepOf<StepKind>;

/** A union told apart by which key is present, so that errors speak of the kind that the user meant. */
function keyedUnion<Schemas extends Record<string, z.ZodType>>(
  schemas: Schemas,
): z.ZodType<z.output<Schemas[keyof Schemas]>> {
  const kinds = Object.keys(schemas);
  return z.looseObject({}).transform((value, context) => {
    const present = kinds.filter((kind) => kind in value);
    const schema = present.length === 1 ? schemas[present[0] ?? ""] : undefined;
    if (schema === undefined) {
      context.addIssue({ code: "custom", message: `needs exactly one of ${kinds.join(", ")}` });
      return z.NEVER;
    }
    return parseWithin(context, schema, value) as z.output<Schemas[keyof Schemas]>;
  });
}

/** Parses inside a transform, whose own issues these become. */
function parseWithin<T extends z.ZodType>(context: z.RefinementCtx, schema: T, value: unknown): z.output<T> {
  const result = schema.safeParse(value, { error: explainIssue });
  for (const issue of result.error?.issues ?? []) context.addIssue({ ...issue });
  return result.data as z.output<T>;
}

const TYPE_NAMES: Record<string, string> = {
  object: "a map",
  record: "a map",
  array: "a list",
  string: "text",
  boolean: "true or false",
  number: "a number",
  int: "a whole number",
};

/** Rewords zod's messages for people who are editing YAML. */
export function explainIssue(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === "invalid_type")
    return issue.input === undefined ? "is missing" : `must be ${TYPE_NAMES[issue.expected] ?? issue.expected}`;
  if (issue.code === "invalid_value") return `must be one of ${issue.values.join(", ")}`;
  if (issue.code === "unrecognized_keys" && issue.inst instanceof z.ZodObject)
    return Object.keys(issue.inst.shape).join(" ");
  return undefined;
}

const labels = z.record(text, z.string());
const dependsOn = z.preprocess((value) => (typeof value === "string" ? [value] : value), z.array(packageName));

/** The settings that a cluster may override. */
const releaseSettings = {
  namespace: namespace.optional(),
  /** Labels for the namespace, when kubegraft creates it. */
  namespaceLabels: labels.optional(),
  releaseName: text.optional(),
  values: z.record(z.string(), z.unknown()).optional(),
  valuesFiles: oneOrMany(text).optional(),
  dependsOn: dependsOn.optional(),
  apiVersions: z.array(text).optional(),
  secrets: z.enum(["sops", "omit", "plain"]).optional(),
};

const packageSchema = z.strictObject({
  source: oneOrMany(keyedUnion(sourceSchemas)),
  prepare: z.array(keyedUnion(stepSchemas)).default([]),
  /** The folder of the package that holds the chart, kustomization or manifests. Default: its top. */
  renderPath: text.optional(),
  skipSchemaValidation: z.boolean().default(false),
  /** Gives a startupProbe to each container whose liveness probe could kill it during start-up. */
  addStartupProbes: z.boolean().default(false),
  ...releaseSettings,
});

/** `true`, `false` or a map of settings. `true` is the empty map. */
function switchable<T extends z.ZodType>(settings: T): z.ZodType<z.output<T> | false> {
  return z.unknown().transform((value, context) => {
    if (value === false) return false;
    if (value !== true && (typeof value !== "object" || Array.isArray(value))) {
      context.addIssue({ code: "custom", message: "must be true, false or a map" });
      return z.NEVER;
    }
    return parseWithin(context, settings, value === true ? {} : value);
  });
}

const toleration = z
  .strictObject({
    key: text.optional(),
    operator: z.enum(["Exists", "Equal"]).optional(),
    value: z.string().optional(),
    effect: z.enum(["NoSchedule", "PreferNoSchedule", "NoExecute"]).optional(),
  })
  .refine(
    ({ key, operator, value }) => (operator === "Exists" ? !value : key !== undefined),
    "needs a `key`, or `operator: Exists` and no `value`",
  );

/** The settings of the runtime that a cluster may override. */
const runtimeSettings = {
  image: text.refine(isImageReference, "must be an image, such as registry.example.com/kubegraft:1").optional(),
  imagePullSecrets: oneOrMany(text).optional(),
  namespace: namespace.optional(),
  namespaceLabels: labels.optional(),
  dependsOn: dependsOn.optional(),
  priorityClassName: text.optional(),
  nodeSelector: labels.optional(),
  tolerations: z.array(toleration).optional(),
  agent: switchable(z.strictObject({ nodeSelector: labels.optional() })).optional(),
};

const runtimeSchema = z.strictObject({
  ...runtimeSettings,
  /** What `kubegraft image` builds on: an image with Node, or the folder of an OCI layout. */
  baseImage: text.optional(),
  /** Default: all. */
  clusters: oneOrMany(label).optional(),
});

const clusterSchema = z.strictObject({
  /** The cluster's name in Argo CD. Default: the cluster that Argo CD runs in. */
  argoDestination: text.optional(),
  kubernetes: kubernetes.optional(),
  packages: z.record(packageName, z.strictObject({ from: packageName.optional(), ...releaseSettings })).optional(),
  runtime: switchable(z.strictObject(runtimeSettings)).optional(),
});

/** The rules of `check` that judge one object. The others are about files, and a command puts those right. */
export const WAIVABLE_RULES = [
  "schema",
  "missing-crd",
  "sync-deadlock",
  "expiring-certificate",
  "startup-probe",
  "runtime-image",
  "gpu-toleration",
  "server",
] as const;

const waiverSchema = z.strictObject({
  rule: z.enum(WAIVABLE_RULES),
  package: packageName.optional(),
  cluster: label.optional(),
  /** The namespace and the name may hold `*`. With no namespace, it means any. */
  object: z.string().regex(/^[A-Z][A-Za-z0-9]*(\/[^/\s]{1,253}){1,2}$/, "must be Kind/name or Kind/namespace/name"),
  reason: z.string().trim().min(1, "must not be empty"),
});

export const configSchema = z.strictObject({
  kubernetes: kubernetes.optional(),
  packages: z.record(packageName, packageSchema).default({}),
  clusters: z.record(label, clusterSchema).optional(),
  runtime: switchable(runtimeSchema).optional(),
  flux: z
    .strictObject({
      source: text.default("flux-system"),
      sourceKind: z.enum(["GitRepository", "OCIRepository", "Bucket"]).default("GitRepository"),
      namespace: namespace.default("flux-system"),
    })
    .prefault({}),
  argo: z
    .strictObject({
      repo: text,
      revision: text.default("HEAD"),
      project: text.default("default"),
      namespace: namespace.default("argocd"),
      /** A config management plugin that decrypts sops files. */
      plugin: text.optional(),
    })
    .optional(),
  /** The way from the top of the git repository to `kubegraft.yaml`. */
  repoPath: text.default("."),
  sops: z
    .strictObject({
      /** Public keys. Default: what `.sops.yaml` says. */
      age: oneOrMany(text).optional(),
      /** The Secret in Flux's namespace that holds the private key. */
      secret: text.default("sops-age"),
    })
    .prefault({}),
  /** Namespaces that exist by other means, and are never created. */
  externalNamespaces: z.array(namespace).default([]),
  mirrors: z.record(text, text).default({}),
  scopes: z.record(text, z.enum(["Cluster", "Namespaced"])).default({}),
  waivers: z.array(waiverSchema).default([]),
});

export type Config = z.output<typeof configSchema>;
export type PackageConfig = z.output<typeof packageSchema>;
export type Waiver = z.output<typeof waiverSchema>;
