import { readFileSync } from "node:fs";
import type { ControlPlane } from "../../src/system/control-plane/control-plane.ts";
import { IMAGES } from "./images.ts";
import { HOST_FROM_GUEST, KUBERNETES_SERVICE, type Place, peerOf, REGISTRY_PORT } from "./network.ts";

/** A service for a NodeConfig to restart. It copies its setting at each start, and fails if the setting is `fatal`. */
export const SAMPLE_SERVICE = {
  unit: "greeter.service",
  setting: "/etc/greeter.conf",
  copy: "/run/greeting",
  fatal: "die",
};

/** A disabled unit that also has an init script, as many of Debian's units do. */
export const QUIET_UNIT = "quiet.service";

export const ENABLED_UNITS = ["kubelet.service", SAMPLE_SERVICE.unit];

/** These arguments speed up emulation. QEMU translates code again for each load address, and safeguards cost time. */
const FOR_SPEED = "nokaslr norandmaps mitigations=off init_on_alloc=0 preempt=none nowatchdog audit=0";
const KERNEL_ARGUMENTS = `console=ttyS0 net.ifnames=0 ${FOR_SPEED}`;

/** Returns the files, keyed by path, that turn a plain Debian system into this node. */
export function guestFiles(place: Place, plane: ControlPlane): Record<string, string> {
  return { ...systemFiles(place), ...networkFiles(place), ...containerFiles(place), ...kubeletFiles(place, plane) };
}

function lines(...each: string[]): string {
  return `${each.join("\n")}\n`;
}

function systemFiles({ name }: Place): Record<string, string> {
  return {
    "/etc/hostname": lines(name),
    "/etc/hosts": lines(`127.0.0.1 localhost ${name}`),
    "/etc/machine-id": "",
    "/etc/systemd/system.conf.d/go.conf": lines("[Manager]", "DefaultEnvironment=GOGC=400"),
    "/etc/fstab": lines("/dev/vda / ext4 defaults 0 0"),
    "/etc/default/grub": lines("GRUB_TIMEOUT=0", "GRUB_TERMINAL=console", `GRUB_CMDLINE_LINUX="${KERNEL_ARGUMENTS}"`),
    // This minimal file boots the guest until `update-grub` first replaces it.
    "/boot/grub/grub.cfg": lines(`linux /vmlinuz root=/dev/vda rw ${KERNEL_ARGUMENTS}`, "initrd /initrd.img", "boot"),
    [SAMPLE_SERVICE.setting]: lines("hello"),
    [`/etc/systemd/system/${SAMPLE_SERVICE.unit}`]: lines(
      "[Service]",
      `ExecStartPre=/bin/cp ${SAMPLE_SERVICE.setting} ${SAMPLE_SERVICE.copy}`,
      `ExecStart=/bin/sh -c "grep -qx ${SAMPLE_SERVICE.fatal} ${SAMPLE_SERVICE.copy} && exit 1; exec sleep infinity"`,
    ),
    [`/etc/systemd/system/${QUIET_UNIT}`]: lines(
      "[Service]",
      "ExecStart=/bin/true",
      "[Install]",
      "WantedBy=multi-user.target",
    ),
    "/etc/init.d/quiet": lines(
      "#!/bin/sh",
      "### BEGIN INIT INFO",
      "# Provides: quiet",
      "# Default-Start: 2 3 4 5",
      "# Default-Stop: 0 1 6",
      "### END INIT INFO",
    ),
  };
}

function networkFiles(place: Place): Record<string, string> {
  const peer = peerOf(place);
  return {
    "/etc/resolv.conf": lines(`nameserver ${HOST_FROM_GUEST}`),
    "/etc/sysctl.d/forward.conf": lines("net.ipv4.ip_forward=1"),
    "/etc/systemd/network/host.network": lines(
      "[Match]",
      "Name=eth0",
      "[Network]",
      "Address=10.0.2.15/24",
      `Gateway=${HOST_FROM_GUEST}`,
    ),
    "/etc/systemd/network/cable.network": lines(
      ...["[Match]", "Name=eth1", "[Network]", `Address=${place.address}/24`],
      ...["[Route]", `Destination=${peer.pods}`, `Gateway=${peer.address}`],
    ),
  };
}

function containerFiles({ pods }: Place): Record<string, string> {
  const cri = 'plugins."io.containerd.grpc.v1.cri"';
  const ipam = { type: "host-local", subnet: pods, routes: [{ dst: "0.0.0.0/0" }], dataDir: "/run/cni-addresses" };
  return {
    "/etc/containerd/config.toml": lines(
      "version = 2",
      ...[`[${cri}]`, `sandbox_image = "${IMAGES.pause}"`],
      ...[`[${cri}.cni]`, 'bin_dir = "/usr/lib/cni"'],
      ...[
        `[${cri}.containerd.runtimes.runc]`,
        'runtime_type = "io.containerd.runc.v2"',
        "options.SystemdCgroup = true",
      ],
      ...[`[${cri}.registry.mirrors."*"]`, `endpoint = ["http://${HOST_FROM_GUEST}:${REGISTRY_PORT}"]`],
    ),
    "/etc/cni/net.d/pods.conflist": JSON.stringify({
      cniVersion: "1.0.0",
      name: "pods",
      plugins: [{ type: "bridge", bridge: "cni0", isGateway: true, ipam }],
    }),
  };
}

function kubeletFiles({ address }: Place, { url, token, tls }: ControlPlane): Record<string, string> {
  const apiServer = `${HOST_FROM_GUEST}:${new URL(url).port}`;
  const name = "local";
  const cluster = {
    server: `https://${apiServer}`,
    "tls-server-name": "kubernetes",
    "certificate-authority": "ca.crt",
  };
  return {
    "/etc/kubernetes/ca.crt": readFileSync(tls.cert, "utf8"),
    "/etc/kubernetes/kubeconfig": JSON.stringify({
      "current-context": name,
      clusters: [{ name, cluster }],
      users: [{ name, user: { token } }],
      contexts: [{ name, context: { cluster: name, user: name } }],
    }),
    "/etc/kubernetes/kubelet.json": JSON.stringify({
      apiVersion: "kubelet.config.k8s.io/v1beta1",
      kind: "KubeletConfiguration",
      authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
      authorization: { mode: "AlwaysAllow" },
      cgroupDriver: "systemd",
      clusterDNS: [HOST_FROM_GUEST],
      clusterDomain: "cluster.local",
      localStorageCapacityIsolation: false,
      // With a short limit, a slow guest would abandon a sandbox and start another, which slows it down further.
      runtimeRequestTimeout: "15m",
    }),
    "/etc/systemd/system/kubelet.service": lines(
      "[Unit]",
      "Wants=containerd.service systemd-networkd.service",
      "After=containerd.service systemd-networkd.service",
      "[Service]",
      // Only one Service here has a cluster address, so one rule does kube-proxy's work.
      `ExecStartPre=/usr/sbin/iptables -t nat -A PREROUTING -d ${KUBERNETES_SERVICE} -p tcp -j DNAT --to-destination ${apiServer}`,
      "ExecStartPre=/usr/sbin/iptables -t nat -A POSTROUTING -o eth0 -j MASQUERADE",
      `ExecStart=/usr/local/bin/kubelet --config=/etc/kubernetes/kubelet.json --kubeconfig=/etc/kubernetes/kubeconfig --node-ip=${address} --housekeeping-interval=60s`,
      "Restart=always",
    ),
  };
}
