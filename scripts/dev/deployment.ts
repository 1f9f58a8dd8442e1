import { AGENT, CONTROLLER, GROUP } from "../../src/api/names.ts";
import { type KubeObject, textAt } from "../../src/objects/object.ts";
import { Applied } from "./applied.ts";
import { ROLES, type Role } from "./bundle.ts";
import { RoleProcesses } from "./processes.ts";
import type { Target } from "./target.ts";

export interface Wanted {
  readonly platform: readonly KubeObject[];
  readonly code: Readonly<Record<Role, string>>;
  /** Reads the samples. It is called last, so that a broken sample does not hold back the platform or the code. */
  readonly samples: () => readonly KubeObject[];
}

/** The objects and processes that the dev loop runs in a cluster. `bringTo` makes every change, in a fixed order. */
export class Deployment {
  readonly #platform: Applied;
  readonly #samples: Applied;
  readonly #processes: Readonly<Record<Role, RoleProcesses>>;
  readonly #mayBreak: boolean;
  #samplesOutdated = false;

  constructor({ client, folder, slots }: Target, mayBreak: boolean) {
    this.#platform = new Applied(client, "platform");
    this.#samples = new Applied(client, "samples");
    this.#processes = {
      controller: new RoleProcesses("controller", folder, slots.controller),
      agent: new RoleProcesses("agent", folder, slots.agent),
    };
    this.#mayBreak = mayBreak;
  }

  async bringTo({ platform, code, samples }: Wanted): Promise<void> {
    const crds = this.#platform.staleCrds(platform);
    if (crds.some((crd) => textAt(crd, "spec", "group") === GROUP)) {
      this.#processes.controller.outdate();
      // The old schema may have refused the samples or pruned their fields.
      this.#samplesOutdated = true;
    }
    await this.#platform.installCrds(crds, this.#mayBreak);
    await this.#platform.sync(platform.filter((object) => !runsHere(object)));
    for (const role of ROLES) await this.#processes[role].run(code[role]);
    await this.#samples.sync(samples(), { again: this.#samplesOutdated });
    this.#samplesOutdated = false;
  }
}

/** Whether the object is the controller's or the agent's workload, which the dev loop replaces by local processes. */
function runsHere({ kind, metadata }: KubeObject): boolean {
  return (kind === "Deployment" && metadata.name === CONTROLLER) || (kind === "DaemonSet" && metadata.name === AGENT);
}
