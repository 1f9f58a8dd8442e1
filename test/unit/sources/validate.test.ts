import { expect, test } from "vitest";
import { UsageError } from "../../../src/base/errors.ts";
import type { SourceSpec } from "../../../src/project/config/upstream.ts";
import { validateSource } from "../../../src/sources/kinds.ts";

const site = "https://host.invalid";

test.each<[SourceSpec, string]>([
  [{ git: site, ref: "main", version: "^1" }, "not both"],
  [{ git: site, version: "main" }, "neither a version nor a range"],
  [{ git: site, ref: "^1.2" }, "not a branch"],
  [{ git: site, ref: "--help" }, "not a branch"],
  [{ git: "--help" }, "not a git URL"],
  [{ git: "ssh://-v/repo" }, "not a git URL"],
  [{ git: "ext::true" }, "not a git URL"],
  [{ git: site, path: "../x" }, "outside"],
  [{ local: "x", into: "/x" }, "outside"],
  [{ local: site }, "must be a folder"],
  [{ helm: "charts.invalid", chart: "x" }, "https://"],
  [{ helm: site, chart: "x", version: ">>1" }, "neither a version nor a range"],
  [{ oci: "oci://host.invalid/chart:1.0.0" }, "tag or digest"],
  [{ oci: "oci://host.invalid" }, "HOST/PATH/CHART"],
  [{ archive: `${site}/{version}.tgz` }, "no `version`"],
  [{ archive: `${site}/{version}.tgz`, version: "1.x" }, "needs `tags`"],
  [{ archive: `${site}/a.tgz`, version: "^1", tags: site }, "no {version}"],
  [{ url: [`${site}/a/`] }, "file name"],
  [{ url: [`${site}/a/x.yaml`, `${site}/b/x.yaml`] }, "both give"],
])("%j is refused", (spec, message) => {
  expect(() => validateSource(spec)).toThrow(UsageError);
  expect(() => validateSource(spec)).toThrow(message);
});

test.each<SourceSpec>([
  { git: "git@host.invalid:a/b.git", ref: "release/1.2" },
  { git: "../repo", version: ">=1.2, <2" },
  { oci: "oci://127.0.0.1:5000/a/b", version: "latest" },
  { helm: site, chart: "x", version: "2024.01.02" },
  { url: [`${site}/{version}/a-{version}.yaml`], version: "1.2" },
  { archive: `${site}/{version}.tgz`, version: "nightly" },
])("%j is accepted", (spec) => {
  expect(() => validateSource(spec)).not.toThrow();
});
