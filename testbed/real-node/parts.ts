import { describeNotice } from "../../src/base/notice.ts";
import { findTool, type ToolName } from "../../src/system/tools/find.ts";
import { debianRoot } from "./debian.ts";
import { progress } from "./progress.ts";

/** The paths of the three Debian systems and of the programs that the test needs. */
export type Parts = Readonly<Record<"guest" | "mpi" | "compiler" | "kubelet" | "coredns" | "crane", string>>;

/** Downloads everything that the test needs. Once all of it is cached, this function needs no network. */
export async function gatherParts(): Promise<Parts> {
  const tool = async (name: ToolName): Promise<string> =>
    (await findTool(name, (notice) => progress(describeNotice(notice)))).path;
  for (const name of ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "helm"] as const)
    await tool(name);
  return {
    kubelet: await tool("kubelet"),
    coredns: await tool("coredns"),
    crane: await tool("crane"),
    guest: await debianRoot("guest"),
    mpi: await debianRoot("mpi"),
    compiler: await debianRoot("compiler"),
  };
}
