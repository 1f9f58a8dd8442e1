# yaml-language-server: $schema=node_modules/kubegraft/dist/kubegraft.schema.json
# NVIDIA's GPU operator, and a policy that keeps workloads off each GPU node until it has passed its checks.
# `npx kubegraft image --push REGISTRY/NAME` builds the controller's image and pins it here. Then `make update`.
runtime: true

# A node cannot pass without its driver and device plugin, so the taint must not keep those off it.
# The operator and feature discovery tolerate it too, for a cluster that has only GPU nodes.
x-tolerations:
  - &unproven { key: kubegraft.dev/gpu-unproven, operator: Exists, effect: NoSchedule }
  # A list replaces the chart's own, so its entries are repeated.
  - &gpu { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
  - &control-plane { key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule }

packages:
  gpu-operator:
    source: { helm: https://helm.ngc.nvidia.com/nvidia, chart: gpu-operator, version: v26.3.1 }
    namespaceLabels: { pod-security.kubernetes.io/enforce: privileged }
    addStartupProbes: true
    values:
      daemonsets:
        tolerations: [*gpu, *unproven]
      operator:
        # The CRDs sync with the rest, so no hook has to upgrade them.
        upgradeCRD: false
        tolerations: [*control-plane, *unproven]
      node-feature-discovery:
        worker:
          tolerations: [*control-plane, *gpu, *unproven]
        gc:
          tolerations: [*unproven]
        master:
          tolerations: [*control-plane, *unproven]

  gpu-policy:
    source: { local: gpu-policy }
    namespace: kubegraft-system
