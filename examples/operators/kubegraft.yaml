# yaml-language-server: $schema=node_modules/kubegraft/dist/kubegraft.schema.json
# Two operators whose liveness probes can kill them during a slow start. patches/ gives each a startupProbe.
# `kubegraft outdated` shows newer versions. Raise a `version`, or make it a range, and `make update` carries the patch.
packages:
  grafana-operator:
    source:
      git: https://github.com/grafana/grafana-operator
      version: v5.13.0
      path: deploy/helm/grafana-operator
    namespace: grafana

  kubevirt-cdi-operator:
    source:
      url: https://github.com/kubevirt/containerized-data-importer/releases/download/{version}/cdi-operator.yaml
      version: v1.64.0
      tags: https://github.com/kubevirt/containerized-data-importer
    namespace: kubevirt-cdi
    prepare:
      - dropObjects: { kind: Namespace }
      - moveNamespace: { from: cdi, to: kubevirt-cdi }
