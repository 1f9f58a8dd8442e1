import { setMaxListeners } from "node:events";
import { isRefusal } from "./api-error.ts";
import { pause } from "./backoff.ts";
import { KubeClient } from "./client.ts";
import type { Connection } from "./connection.ts";
import type { Log } from "./log.ts";
import { LEASES, type Lease, type Reference } from "./resources.ts";

export interface ElectionOptions {
  readonly lease: Reference;
  /** This candidate's name. It must differ between two processes of the same pod. */
  readonly identity: string;
  readonly leaseSeconds: number;
  readonly log: Log;
  /** Called whenever the API server has told us who leads. */
  readonly onContact: () => void;
  /** Starts the leader's work, which must stop when `term` aborts. */
  readonly lead: (term: AbortSignal) => void;
}

/** Leader election that trusts no other machine's clock: a Lease expires once we see no change for its duration. */
export class Election {
  private seen: { readonly lease: Lease; readonly at: number } | undefined;
  private term: AbortController | undefined;
  private termEnds: NodeJS.Timeout | undefined;

  constructor(
    private readonly connection: Connection,
    private readonly options: ElectionOptions,
  ) {}

  /** Competes for the Lease, also after losing it, until the signal aborts. Then it releases the Lease. */
  async run(signal: AbortSignal): Promise<void> {
    const { leaseSeconds, log, onContact } = this.options;
    while (!signal.aborted) {
      const asked = performance.now();
      try {
        if (await this.claim()) this.extendTerm(asked);
        else this.endTerm("another replica holds the Lease");
        onContact();
      } catch (error) {
        const outrun = isRefusal(error, "Conflict") || isRefusal(error, "AlreadyExists");
        if (!outrun) log.warn("could not reach the Lease", { error });
      }
      await pause((leaseSeconds * 1000) / 6, signal);
    }
    this.endTerm("shutting down");
    await this.release().catch((error) => log.warn("could not hand the Lease back", { error }));
  }

  private async claim(): Promise<boolean> {
    const { lease: reference, identity, leaseSeconds } = this.options;
    const client = this.briefClient();
    const lease = await client.get(LEASES, reference);
    if (lease && this.isAnothers(lease)) return false;

    const now = new Date().toISOString().replace("Z", "000Z");
    const taken = {
      holderIdentity: identity,
      acquireTime: now,
      leaseTransitions: (lease?.spec?.leaseTransitions ?? -1) + 1,
    };
    const held = lease?.spec?.holderIdentity === identity ? lease.spec : taken;
    const spec = { ...held, renewTime: now, leaseDurationSeconds: leaseSeconds };
    await (lease ? client.replace(LEASES, { ...lease, spec }) : client.create(LEASES, { metadata: reference, spec }));
    return true;
  }

  private isAnothers(lease: Lease): boolean {
    const { holderIdentity, leaseDurationSeconds = 0 } = lease.spec ?? {};
    if (lease.metadata.resourceVersion !== this.seen?.lease.metadata.resourceVersion)
      this.seen = { lease, at: performance.now() };
    const expired = performance.now() - this.seen.at > leaseDurationSeconds * 1000;
    return Boolean(holderIdentity) && holderIdentity !== this.options.identity && !expired;
  }

  /** Starts or extends our term, to two thirds of the Lease's duration: well before another replica can take over. */
  private extendTerm(asked: number): void {
    const { leaseSeconds, log, identity, lead } = this.options;
    clearTimeout(this.termEnds);
    const left = asked + (leaseSeconds * 1000 * 2) / 3 - performance.now();
    this.termEnds = setTimeout(() => this.endTerm("the Lease was not renewed in time"), left);
    if (this.term) return;
    this.term = new AbortController();
    setMaxListeners(0, this.term.signal);
    log.info("leading", { identity });
    lead(this.term.signal);
  }

  private endTerm(reason: string): void {
    clearTimeout(this.termEnds);
    if (this.term) this.options.log.info("no longer leading", { reason });
    this.term?.abort(new Error(`no longer leading: ${reason}`));
    this.term = undefined;
  }

  private async release(): Promise<void> {
    const client = this.briefClient();
    const lease = await client.get(LEASES, this.options.lease);
    if (lease?.spec?.holderIdentity !== this.options.identity) return;
    await client.replace(LEASES, { ...lease, spec: { ...lease.spec, holderIdentity: "" } });
  }

  /** Returns a client with a short time limit, so that a hung request leaves time for another try within the term. */
  private briefClient(): KubeClient {
    return new KubeClient(this.connection, AbortSignal.timeout(Math.ceil((this.options.leaseSeconds * 1000) / 3)));
  }
}
