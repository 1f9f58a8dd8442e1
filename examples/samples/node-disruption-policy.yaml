apiVersion: kubegraft.dev/v1alpha1
kind: NodeDisruptionPolicy
metadata:
  name: cluster
spec:
  files:
    - path: /etc/kubegraft-sample
      actions:
        - type: Restart
          restart: { serviceName: sample.service }
  rollout:
    settleTime: 1s
