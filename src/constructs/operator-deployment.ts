import { Size } from "cdk8s";
import * as kplus from "cdk8s-plus-28";
import type { Construct } from "constructs";
import { STARTUP_TIMING } from "../objects/probes.ts";

export interface OperatorHealth {
  /** @default 8081 */
  readonly port?: number;
  /** @default "/healthz" */
  readonly livenessPath?: string;
  /** @default "/readyz" */
  readonly readinessPath?: string;
}

export interface OperatorDeploymentProps extends Omit<kplus.DeploymentProps, "containers" | "select"> {
  readonly image: string;
  /**
   * The name of the Deployment and of its container, and the value of its selector, which cannot change later.
   * @default - the construct's id
   */
  readonly name?: string;
  /** @default - `/healthz` and `/readyz` on port 8081, as in controller-runtime */
  readonly health?: OperatorHealth;
  /**
   * Anything else about the container. `startup` replaces the default startupProbe, and `resources` the default
   * request of 100m CPU and 128 MiB, with a limit of 512 MiB.
   */
  readonly container?: Omit<kplus.ContainerProps, "image">;
}

const NAME_LABEL = "app.kubernetes.io/name";

/**
 * A Deployment for an operator, with one replica and its ServiceAccount's token. It has 150 s to start: its
 * startupProbe is the liveness probe at 30 x 5 s, with a 10 s time-out. Nothing in it depends on the construct's path
 * in the app, so moving code replaces no pod.
 */
export class OperatorDeployment extends kplus.Deployment {
  readonly container: kplus.Container;

  constructor(
    scope: Construct,
    id: string,
    { image, name = id, health = {}, container = {}, ...props }: OperatorDeploymentProps,
  ) {
    super(scope, id, {
      replicas: 1,
      automountServiceAccountToken: true,
      ...props,
      metadata: { ...props.metadata, name, labels: { ...props.metadata?.labels, [NAME_LABEL]: name } },
      select: false,
    });
    this.select(kplus.LabelSelector.of({ labels: { [NAME_LABEL]: name } }));
    this.podMetadata.addLabel(NAME_LABEL, name);
    // Services and network policies of cdk8s-plus select by this label, which it makes from the construct path.
    this.podMetadata.addLabel(kplus.Pod.ADDRESS_LABEL, name);

    const { port = 8081, livenessPath = "/healthz", readinessPath = "/readyz" } = health;
    const liveness = container.liveness ?? kplus.Probe.fromHttpGet(livenessPath, { port });
    this.container = this.addContainer({
      name,
      image,
      imagePullPolicy: kplus.ImagePullPolicy.IF_NOT_PRESENT,
      readiness: kplus.Probe.fromHttpGet(readinessPath, { port }),
      startup: startupProbeFor(liveness),
      resources: {
        cpu: { request: kplus.Cpu.millis(100) },
        memory: { request: Size.mebibytes(128), limit: Size.mebibytes(512) },
      },
      ...container,
      liveness,
    });
  }
}

/** cdk8s-plus has no public way to read a probe's handler. */
interface ProbeInternals {
  _toKube(container: kplus.Container): kplus.k8s.Probe;
}

function startupProbeFor(liveness: kplus.Probe): kplus.Probe {
  const probe: ProbeInternals = {
    _toKube(container) {
      const { exec, httpGet, tcpSocket, grpc } = (liveness as ProbeInternals)._toKube(container);
      return { exec, httpGet, tcpSocket, grpc, ...STARTUP_TIMING };
    },
  };
  return probe as kplus.Probe;
}
