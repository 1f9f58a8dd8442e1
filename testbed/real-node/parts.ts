import { describeNotice } from "../../src/base/notice.ts";
import { findTool, type ToolName } from "../../src/system/tools/find.ts";
import { debianRoot } from "./debian.ts";
import { progress } from "./progress.ts";

/** Paths: of three Debian systems, and of programs. */
export type Parts = Readonly<Record<"guest" | "mpi" | "compiler" | "kubelet" | "coredns" | "crane", string>>;

/** All that needs the network. Once it is cached, this needs none. */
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
