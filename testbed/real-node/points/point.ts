import type { Site } from "../site.ts";

/** One thing that only a real node can show. */
export interface Point {
  /** For the command line. */
  readonly name: string;
  readonly claim: string;
  /** Throws unless the claim holds. Gives what it saw, a line each. */
  prove(site: Site): Promise<string[]>;
}
