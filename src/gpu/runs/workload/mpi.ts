import { mpiSettings } from "../../../api/check-settings.ts";
import { millisecondsOf } from "../../../base/duration.ts";
import type { RunAttempt } from "./attempt.ts";
import { type ContainerProgram, overlaid, programOf, variables } from "./programs.ts";
import { LAUNCH, SERVE, script, WAIT_FOR_WORKERS } from "./scripts.ts";
import { HOST_KEY_ALIAS } from "./ssh-keys.ts";

export const KEYS_PATH = "/etc/kubegraft/keys";
export const MPI_PATH = "/etc/kubegraft/mpi";

const POD_INTERFACE = "eth0";

export function mpiFiles(attempt: RunAttempt): Record<string, string> {
  const { sshPort } = settingsOf(attempt);
  const text = (lines: string[]): string => `${lines.join("\n")}\n`;
  return {
    hostfile: text(attempt.nodes.map((_, index) => `${attempt.address(index)} slots=${attempt.gpusPerNode}`)),
    ssh_config: text([
      `Port ${sshPort}`,
      `IdentityFile ${KEYS_PATH}/id`,
      "IdentitiesOnly yes",
      "BatchMode yes",
      "ConnectTimeout 10",
      "StrictHostKeyChecking yes",
      "CheckHostIP no",
      `HostKeyAlias ${HOST_KEY_ALIAS}`,
      `UserKnownHostsFile ${KEYS_PATH}/known_hosts`,
      "GlobalKnownHostsFile /dev/null",
    ]),
    sshd_config: text([
      `Port ${sshPort}`,
      `HostKey ${KEYS_PATH}/host_key`,
      `AuthorizedKeysFile ${KEYS_PATH}/authorized_keys`,
      "AuthenticationMethods publickey",
      "PermitRootLogin prohibit-password",
      "AllowTcpForwarding no",
      "PidFile none",
      // Strict mode would reject the keys, because the folder of a Secret volume is writable by all.
      "StrictModes no",
    ]),
  };
}

export function sshServer(attempt: RunAttempt): ContainerProgram {
  const args = [settingsOf(attempt).sshd, "-D", "-e", "-f", `${MPI_PATH}/sshd_config`];
  return { command: script("sshd", SERVE), args, env: [] };
}

/** The controller times out first and reads the log. The script's own limit only matters when no controller runs. */
export function waitForWorkers({ check }: RunAttempt): ContainerProgram {
  const seconds = Math.ceil(millisecondsOf(check.pendingTimeout) / 1000) + 60;
  const args = [`${MPI_PATH}/hostfile`, `${MPI_PATH}/ssh_config`, String(seconds)];
  return { command: script("wait-for-workers", WAIT_FOR_WORKERS), args, env: [] };
}

export function mpirun(attempt: RunAttempt): ContainerProgram {
  const { nodes, gpusPerNode, check } = attempt;
  const settings = settingsOf(attempt);
  const network = settings.interface ?? (check.hostNetwork ? undefined : POD_INTERFACE);
  const rank = programOf(attempt);
  const env = overlaid(variables({ NCCL_SOCKET_IFNAME: network }), rank.env);
  const mca = {
    plm_rsh_args: `-F ${MPI_PATH}/ssh_config`,
    // Only the launcher has the private key.
    plm_rsh_no_tree_spawn: "1",
    plm_rsh_num_concurrent: String(Math.max(128, nodes.length)),
    orte_keep_fqdn_hostnames: "1",
    // MPI only introduces the ranks to each other. The fabric is left to NCCL, which is what is tested.
    pml: "ob1",
    btl: "self,tcp",
    coll_hcoll_enable: "0",
    btl_tcp_if_include: network,
    oob_tcp_if_include: network && [...new Set([...network.split(","), POD_INTERFACE])].join(","),
    ...settings.mca,
  };
  // Open MPI 5 launches through PRRTE, which has its own names for these parameters. Version 4 ignores them.
  const prrte = variables({
    PRTE_MCA_plm_ssh_args: mca.plm_rsh_args,
    PRTE_MCA_plm_ssh_no_tree_spawn: mca.plm_rsh_no_tree_spawn,
    PRTE_MCA_prte_keep_fqdn_hostnames: mca.orte_keep_fqdn_hostnames,
  }).filter(({ value }) => value);
  // ssh drops the environment, so mpirun must forward it. `-x NAME` keeps the values off the command line.
  const exported = new Set(["PATH", "LD_LIBRARY_PATH", ...env.map(({ name }) => name)]);
  const args = [
    settings.mpirun,
    "--allow-run-as-root",
    ...["--hostfile", `${MPI_PATH}/hostfile`],
    ...["-np", String(nodes.length * gpusPerNode), "-N", String(gpusPerNode)],
    ...(settings.options?.includes("--bind-to") ? [] : ["--bind-to", "none"]),
    ...Object.entries(mca).flatMap(([name, value]) => (value ? ["--mca", name, value] : [])),
    ...[...exported].flatMap((name) => ["-x", name]),
    ...(settings.options ?? []),
    ...rank.command,
    ...rank.args,
  ];
  return { command: script("launcher", LAUNCH), args, env: overlaid(prrte, env) };
}

function settingsOf({ check }: RunAttempt): ReturnType<typeof mpiSettings.parse> {
  return mpiSettings.parse(check.mpi ?? {});
}
