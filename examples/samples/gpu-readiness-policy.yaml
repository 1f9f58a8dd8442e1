apiVersion: kubegraft.dev/v1alpha1
kind: GpuReadinessPolicy
metadata:
  name: sample
spec:
  nodeSelector:
    matchLabels: { kubegraft.dev/simulated: "true" }
  gatherFor: 1s
  checks:
    - { name: health, type: gpu-health }
    - name: all-reduce
      type: nccl-all-reduce
      scope: Group
      thresholds:
        - { statistic: largestSize, min: 100 }
