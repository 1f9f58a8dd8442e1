apiVersion: kubegraft.dev/v1alpha1
kind: NodeConfig
metadata:
  name: sample
spec:
  nodeSelector:
    matchLabels: { kubegraft.dev/simulated: "true" }
  files:
    - path: /etc/kubegraft-sample/greeting
      content: |
        Hello
