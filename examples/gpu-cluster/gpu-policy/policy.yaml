# After editing this file, run `make update`. `kubectl explain gpupolicy.spec` describes every field.
apiVersion: kubegraft.dev/v1alpha1
kind: GpuReadinessPolicy
metadata:
  name: gpus
spec:
  # The GPU operator sets this label.
  nodeSelector:
    matchLabels: { nvidia.com/gpu.present: "true" }
  # `ReportOnly` tries new thresholds, and taints nothing.
  mode: Enforce
  interval: 7d
  # However wrong a threshold is, most nodes stay in service.
  maxQuarantined: 10%

  # The quick checks come first: a node that fails one is spared the rest.
  checks:
    - name: health
      type: gpu-health

    - name: diagnostics
      type: dcgm-diag
      dcgm: { level: 2 }

    # Between the GPUs of one node, in GB/s. The floors are about a fifth below healthy eight-GPU NVLink boards.
    # Lower them for nodes with two or four GPUs, and remove this check if your nodes have one each.
    - name: in-node
      type: nccl-all-reduce
      thresholds:
        - { statistic: largestSize, minPercentOfPeers: 85 }
        - { statistic: largestSize, gpuModel: A100 SXM4, min: 185 }
        - { statistic: largestSize, gpuModel: H100 80GB HBM3, min: 370 }

    # Across nodes, once you have named your fabric: without it NCCL falls back to TCP.
    # - name: fabric
    #   type: nccl-all-reduce
    #   scope: Group
    #   resources: { rdma/ib: 1 }
    #   thresholds:
    #     - { statistic: largestSize, min: 100, minPercentOfPeers: 80 }

  # The node label that names a rack or a block, for the checks across nodes.
  # isolation: { topologyKey: example.com/rack }
