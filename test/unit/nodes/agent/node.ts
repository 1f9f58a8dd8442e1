import { lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import type { NodeConfigSpec } from "../../../../src/api/node-config.ts";
import type { DisruptionPolicySpec } from "../../../../src/api/node-disruption-policy.ts";
import { Log } from "../../../../src/kube/log.ts";
import { type ClusterView, NodeAgent } from "../../../../src/nodes/agent/agent.ts";
import { openHost } from "../../../../src/nodes/agent/host/host.ts";
import { readSettings } from "../../../../src/nodes/agent/settings.ts";
import { Records } from "../../../../src/nodes/agent/state/records.ts";
import type { AgentStatus } from "../../../../src/nodes/agent/status.ts";
import { mergeConfigs } from "../../../../src/nodes/rules/merge.ts";
import { effectivePolicy, rulesFor } from "../../../../src/nodes/rules/policy.ts";
import { type HostOptions, StandInHost } from "../../../../testbed/cluster/host-root.ts";
import { tempFolder } from "../../../support/folders.ts";

export type Declared = Omit<NodeConfigSpec, "nodeSelector">;

export const STATE_FILE = "/var/lib/kubegraft/state.json";
export const UNIT = "[Service]\nExecStart=/bin/app\n[Install]\nWantedBy=multi-user.target\n";
export const RESTART_APP = "systemctl restart app.service";

export const restart = (serviceName: string) => ({ type: "Restart", restart: { serviceName } }) as const;
export const key = (name: string) => `ssh-ed25519 AAAA${name} ${name}@example.com`;
export const appConf = (content: string) => ({ files: [{ path: "/etc/app/app.conf", content }] });

export const POLICY: DisruptionPolicySpec = {
  files: [
    { path: "/etc/app", actions: [restart("app.service")] },
    { path: "/srv", actions: [{ type: "None" }] },
  ],
  units: [
    { name: "app.service", actions: [restart("app.service")] },
    { name: "quiet*.service", actions: [{ type: "None" }] },
  ],
};

/** Every path of the host, but those that begin with one of `except`. */
export function diskOf(host: StandInHost, except = ["/proc", "/var/lib/kubegraft"], folder = "") {
  const found: Record<string, string> = {};
  for (const name of readdirSync(host.path(folder)).sort()) {
    const path = `${folder}/${name}`;
    if (except.includes(path)) continue;
    const entry = lstatSync(host.path(path));
    const look = `${entry.mode.toString(8)} ${entry.uid}:${entry.gid}`;
    if (entry.isDirectory()) Object.assign(found, { [path]: look }, diskOf(host, except, path));
    else if (entry.isSymbolicLink()) found[path] = `${look} -> ${readlinkSync(host.path(path))}`;
    else found[path] = `${look} ${readFileSync(host.path(path), "latin1")}`;
  }
  return found;
}

/** An agent in this process, on a stand-in host. The test plays the controller. */
export class TestNode extends StandInHost {
  status: AgentStatus = {};
  turn: { id: string; plan?: string; phase: string } | undefined;
  /** Set this to `undefined` to play a policy whose status is outdated. */
  policy: DisruptionPolicySpec | undefined = POLICY;
  configs: Record<string, Declared> = {};
  settings: Record<string, string> = {};
  /** What a request to reboot does. */
  reboots: (() => unknown) | "never" = () => this.boot();
  life = new AbortController();
  #turns = 0;

  readonly cluster: ClusterView = {
    orders: () => ({
      nodeState: { spec: { turn: this.turn }, status: this.status },
      desired: mergeConfigs(Object.entries(this.configs).map(([name, spec]) => ({ metadata: { name }, spec }))),
      rules: this.policy && rulesFor(effectivePolicy(this.policy)),
    }),
    report: async (status) => {
      this.life.signal.throwIfAborted();
      this.status = JSON.parse(JSON.stringify(status));
    },
    claim: (_, status) => this.cluster.report(status),
  };

  constructor(options?: HostOptions) {
    super(tempFolder(), options);
  }

  /** Runs a new agent for one pass, and another after each reboot or crash. */
  async pass({ offline = false } = {}): Promise<AgentStatus> {
    const life = new AbortController();
    this.life = life;
    const settings = readSettings({ NODE_NAME: "node", ...this.env, ...this.settings });
    const host = openHost(settings);
    const services = { host, records: new Records(host.disk), settings, signal: life.signal };
    const stopWatching = this.onReboot(async () => void (this.reboots === "never" || life.abort()));
    try {
      await new NodeAgent(services, new Log({}, () => {})).pass(offline ? undefined : this.cluster);
    } catch (error) {
      if (!life.signal.aborted) throw error;
    } finally {
      stopWatching();
    }
    if (!life.signal.aborted) return this.status;
    if (this.rebootRequested && this.reboots !== "never") this.reboots();
    return this.pass({ offline });
  }

  /** Makes this the one NodeConfig, named `app`. */
  declare(spec: Declared): Promise<AgentStatus> {
    this.configs = { app: spec };
    return this.pass();
  }

  grant(): void {
    if (!this.status.plan) throw new Error(`there is no plan: ${JSON.stringify(this.status)}`);
    this.forgetCommands();
    this.turn = { id: `turn-${++this.#turns}`, plan: this.status.plan.id, phase: "Applying" };
  }

  async execute() {
    this.grant();
    const { execution } = await this.pass();
    this.turn = undefined;
    return execution;
  }

  async attempt(spec: Declared) {
    await this.declare(spec);
    return this.execute();
  }

  /** Applies a spec, which must succeed and leave nothing to do. Returns the commands that ran. */
  async apply(spec: Declared): Promise<string[]> {
    const execution = await this.attempt(spec);
    const { plan, blocked, desiredRevision, appliedRevision } = this.status;
    if (execution?.result !== "Succeeded" || plan || blocked || desiredRevision !== appliedRevision)
      throw new Error(`it was not applied: ${JSON.stringify(this.status)}`);
    return this.commands();
  }

  condition(type: string) {
    return this.status.conditions?.find((each) => each.type === type);
  }
}
