import { z } from "zod";
import { conditions } from "./conditions.ts";
import { keyedBy, withRules } from "./fields.ts";
import { dropInName, fileMode, filePath, kernelArgument, sshKey, unitName, userName } from "./host-fields.ts";
import { defineKind } from "./kind.ts";
import type { ObjectOf } from "./resource.ts";
import { labelSelector } from "./selector.ts";

const content = z.string().max(1_048_576);

const file = z.strictObject({
  path: withRules(filePath, {
    rule: "!self.matches('^/(proc|sys|dev|run|var/lib/kubegraft)(/|$)')",
    message: "cannot be under /proc, /sys, /dev, /run or /var/lib/kubegraft",
  }).describe("Where the file goes on the node. Missing directories are made."),
  content: content.describe("The file's text, byte for byte."),
  mode: fileMode.default("0644").describe("Its permissions, in octal."),
});

const dropIn = z.strictObject({
  name: dropInName.describe("The file's name in `/etc/systemd/system/<unit>.d/`."),
  content: content.describe("Its text."),
});

const unit = withRules(
  z.strictObject({
    name: unitName.describe("The unit's name, with its suffix."),
    content: content.optional().describe("The unit file, for `/etc/systemd/system/`. Unset: the node's own stays."),
    enabled: z.boolean().optional().describe("Whether it starts at boot. Unset: as it is on the node."),
    dropIns: keyedBy(z.array(dropIn).max(16), "name").optional().describe("Files that override parts of the unit."),
  }),
  { rule: "has(self.content) || has(self.enabled) || has(self.dropIns)", message: "needs content, enabled or dropIns" },
);

const userKeys = z.strictObject({
  user: userName.describe("An account that exists on the node."),
  keys: z.array(sshKey).max(128).describe("Lines for its `~/.ssh/authorized_keys`. Keys that others placed stay."),
});

const spec = z.strictObject({
  nodeSelector: labelSelector.describe("The nodes to configure. `{}` selects every node."),
  files: keyedBy(z.array(file).max(256), "path").optional().describe("Files to write."),
  units: keyedBy(z.array(unit).max(128), "name").optional().describe("systemd units to write, enable or disable."),
  sshKeys: keyedBy(z.array(userKeys).max(32), "user").optional().describe("SSH keys to authorize, by account."),
  kernelArguments: z.array(kernelArgument).max(64).optional().describe("Arguments to add to the kernel's, in order."),
});

const status = z.strictObject({
  observedGeneration: z.int().optional().describe("The generation of the spec that this speaks of."),
  nodes: z.int().optional().describe("How many nodes it selects."),
  updated: z.int().optional().describe("How many of them have it in effect."),
  conditions: conditions.optional().describe("`Ready`, `Conflict` and `ExecutionFailed`."),
});

export const NodeConfig = defineKind({
  kind: "NodeConfig",
  plural: "nodeconfigs",
  namespaced: false,
  description:
    "Files, systemd units, SSH keys and kernel arguments for some nodes. Writing one is root on those nodes.",
  version: {
    name: "v1alpha1",
    spec: spec.describe("What the nodes should have."),
    status: status.describe("How far it has reached them."),
    columns: [
      { name: "Nodes", type: "integer", jsonPath: ".status.nodes" },
      { name: "Updated", type: "integer", jsonPath: ".status.updated" },
      { name: "State", type: "string", jsonPath: '.status.conditions[?(@.type=="Ready")].reason' },
      { name: "Message", type: "string", jsonPath: '.status.conditions[?(@.type=="Ready")].message', priority: 1 },
    ],
  },
});

export type NodeConfig = ObjectOf<typeof NodeConfig>;
/** A spec with or without its defaults. `nodes/rules/` fills them in, so it can also read a spec from a file. */
export type NodeConfigSpec = z.input<typeof spec>;
