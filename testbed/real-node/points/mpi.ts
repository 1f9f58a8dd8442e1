import assert from "node:assert/strict";
import { RUNTIME_NAMESPACE } from "../../../src/api/names.ts";
import { ROLE_LABEL } from "../../../src/gpu/runs/workload/attempt.ts";
import { PODS } from "../../../src/kube/resources.ts";
import { history } from "../history.ts";
import { NODE_NAMES } from "../network.ts";
import { GPUS_PER_NODE } from "../site.ts";
import { ALL_REDUCE, describeRun, runCheck } from "./checks.ts";
import type { Point } from "./point.ts";

const ROWS_BEFORE_HANG = 2;

export const mpi: Point = {
  name: "mpi",
  claim: "a two-worker check runs through sshd, wait-for-workers and mpirun, and its log is parsed",
  async prove(site) {
    const launchers = await history(site, PODS, {
      namespace: RUNTIME_NAMESPACE,
      labelSelector: `${ROLE_LABEL}=launcher`,
    });
    const status = await runCheck(site, ALL_REDUCE, NODE_NAMES);
    assert.equal(status.verdict, "Passed", describeRun(status));
    assert.equal(status.attempts, 1);

    const waited = launchers.at(-1)?.status?.initContainerStatuses?.[0];
    assert.deepEqual([waited?.name, waited?.state?.terminated?.exitCode], ["wait-for-workers", 0]);
    const workers = status.pods?.filter(({ name }) => name.includes("-worker-")) ?? [];
    assert.deepEqual(workers.map(({ node }) => node).sort(), NODE_NAMES);
    const measured = status.measurements?.find(({ name }) => name === "busBandwidth.largestSize");
    assert(measured && measured.value > 0, "no bandwidth was read from the log");
    return [
      `${workers.length} workers of ${GPUS_PER_NODE} ranks, on ${NODE_NAMES.join(" and ")}`,
      `${status.verdict}: ${status.message}`,
      `read from the log: ${measured.name} = ${measured.value} ${measured.unit}`,
    ];
  },
};

export const mpiHang: Point = {
  name: "mpi-hang",
  claim: "when that check hangs, the failure log holds the launcher's output",
  async prove(site) {
    const env = [{ name: "HANG_AFTER_ROWS", value: `${ROWS_BEFORE_HANG}` }];
    const status = await runCheck(site, { ...ALL_REDUCE, name: "hang", env, timeoutPerJob: "2m" }, NODE_NAMES);
    const { pod, container, reason, exitCode, tail = "" } = status.failureLog ?? {};
    assert.deepEqual(
      { verdict: status.verdict, container, reason, exitCode },
      { verdict: "Suspect", container: "launcher", reason: "Timeout", exitCode: 0 },
      describeRun(status),
    );
    const rows = tail.split("\n").filter((line) => / float +sum /.test(line));
    assert.equal(rows.length, ROWS_BEFORE_HANG, describeRun(status));
    assert.equal(tail.match(/^# +Rank /gm)?.length, NODE_NAMES.length * GPUS_PER_NODE, describeRun(status));
    return [`${status.verdict}: ${status.message}`, `the log of ${pod} ends with:`, ...rows];
  },
};
