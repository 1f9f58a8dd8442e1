import type { Site } from "../site.ts";

/** One test case of `make test-node`: a claim that only a real node can prove. */
export interface Point {
  /** The name that selects the point on the command line. */
  readonly name: string;
  readonly claim: string;
  /** Throws unless the claim is true, and returns lines that describe what was observed. */
  prove(site: Site): Promise<string[]>;
}
