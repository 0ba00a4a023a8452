"""Command lines of the control plane's programs. File names are relative to the cluster's folder."""

from .programs import program

SERVICE_RANGE = "10.96.0.0/16"
FEATURE_GATES = dict.fromkeys(["ClusterTrustBundle", "ClusterTrustBundleProjection", "PodCertificateRequest"], True)
_GATES_FLAG = "--feature-gates=" + ",".join(f"{gate}=true" for gate in FEATURE_GATES)


def etcd(client_port, peer_port):
    client, peer = f"http://127.0.0.1:{client_port}", f"http://127.0.0.1:{peer_port}"
    return [
        program("etcd"),
        "--data-dir=etcd",
        "--unsafe-no-fsync",
        "--logger=zap",
        "--heartbeat-interval=50",
        "--election-timeout=250",
        f"--listen-client-urls={client}",
        f"--advertise-client-urls={client}",
        f"--listen-peer-urls={peer}",
        f"--initial-advertise-peer-urls={peer}",
        f"--initial-cluster=default={peer}",
    ]


def api_server(address, port, etcd_port):
    return [
        program("kube-apiserver"),
        f"--bind-address={address}",
        f"--advertise-address={address}",
        # A loopback address is not a valid endpoint for the Service "kubernetes".
        f"--endpoint-reconciler-type={'none' if address == '127.0.0.1' else 'lease'}",
        f"--secure-port={port}",
        f"--etcd-servers=http://127.0.0.1:{etcd_port}",
        "--tls-cert-file=serving.crt",
        "--tls-private-key-file=serving.key",
        "--client-ca-file=ca.crt",
        "--token-auth-file=tokens.csv",
        "--authorization-mode=Node,RBAC",
        "--enable-admission-plugins=NodeRestriction",
        "--allow-privileged",
        f"--service-cluster-ip-range={SERVICE_RANGE}",
        "--service-account-issuer=https://kubernetes.default.svc",
        "--service-account-key-file=service-accounts.key",
        "--service-account-signing-key-file=service-accounts.key",
        "--kubelet-client-certificate=kubelet-client.crt",
        "--kubelet-client-key=kubelet-client.key",
        "--kubelet-preferred-address-types=InternalIP",
        "--audit-policy-file=audit-policy.json",
        "--audit-log-path=audit.jsonl",
        "--audit-log-maxsize=100000",  # Megabytes. A rotation would lose the reader's place.
        "--runtime-config=certificates.k8s.io/v1beta1=true,certificates.k8s.io/v1alpha1=true",
        _GATES_FLAG,
    ]


def controller_manager(kubeconfig, claim_sync_period):
    return [
        *_controller("kube-controller-manager", kubeconfig),
        "--use-service-account-credentials",
        "--root-ca-file=ca.crt",
        "--service-account-private-key-file=service-accounts.key",
        "--cluster-signing-cert-file=ca.crt",
        "--cluster-signing-key-file=ca.key",
        "--flex-volume-plugin-dir=flex-volumes",
        f"--pvclaimbinder-sync-period={claim_sync_period}",
        "--kube-api-qps=200",
        "--kube-api-burst=400",
    ]


def scheduler(kubeconfig):
    return _controller("kube-scheduler", kubeconfig)


def _controller(name, kubeconfig):
    return [program(name), f"--kubeconfig={kubeconfig}", "--leader-elect=false", "--secure-port=0", _GATES_FLAG]
