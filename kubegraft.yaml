# yaml-language-server: $schema=dist/kubegraft.schema.json
# kubegraft's own platform. Its upstreams are samples in this repository, so `make update` needs no network.
runtime:
  agent: true

packages:
  widget-operator:
    source: { local: examples/upstreams/widget-operator }
    namespace: widgets
    values: { replicas: 2, leaderElect: true }

  gadget-operator:
    source: { local: examples/upstreams/gadget-operator }
    namespace: gadgets
    dependsOn: [widget-operator]
    prepare:
      - moveNamespace: { from: gadget-system, to: gadgets }
