"""The apply module beside its peers, on 350 objects, and how it grows up to 10,000."""

import tempfile

import yaml

from tests.harness.cluster import ControlPlane, program
from tests.harness.kube import Kube, manifest, workload

from .timing import Bench, Command, Object

KINDS = 7
RBAC = "rbac.authorization.k8s.io"


def objects_in(namespace: str, count: int) -> list[Object]:
    """Seven kinds for each application. There are no replicas, so that making pods takes nobody's processor time."""
    objects = []
    for name in (f"app-{number}" for number in range(count // KINDS + 1)):
        binding = {
            "roleRef": {"apiGroup": RBAC, "kind": "Role", "name": name},
            "subjects": [{"kind": "ServiceAccount", "name": name}],
        }
        objects += [
            manifest("ServiceAccount", name),
            manifest("ConfigMap", name, data={"settings": "level = 1\n" * 20}),
            manifest("Secret", name, data={"password": "bm90IHJlYWw="}),
            manifest("Role", name, f"{RBAC}/v1", rules=[{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]),
            manifest("RoleBinding", name, f"{RBAC}/v1", **binding),
            manifest("Service", name, spec={"clusterIP": "None", "selector": {"app": name}, "ports": [{"port": 80}]}),
            workload(
                "Deployment",
                name,
                {"env": [{"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}]},
                replicas=0,
            ),
        ]
    return [{**body, "metadata": {**body["metadata"], "namespace": namespace}} for body in objects[:count]]


def main() -> bool:
    with ControlPlane() as cluster, tempfile.TemporaryDirectory() as scratch:
        bench = Bench(cluster, scratch)

        def fresh(namespace: str, count: int = 350) -> list[Object]:
            Kube(cluster, namespace).make_namespace()
            return objects_in(namespace, count)

        def ours(namespace: str, count: int = 350) -> Command:
            text = f"{{{{ lookup('file', '{bench.manifests(namespace, fresh(namespace, count))}') }}}}"
            return bench.play(
                namespace,
                {"agentinfra.kube.apply": {"name": "apps", "namespace": namespace, "objects": text, "wait": False}},
            )

        def listed(namespace: str) -> Command:
            return bench.play(namespace, bench.k8s_task(namespace, fresh(namespace)))

        (bench.scratch / "chart" / "templates").mkdir(parents=True)
        bench.file("chart/Chart.yaml", {"apiVersion": "v2", "name": "apps", "version": "1.0.0"})
        bench.file("chart/templates/all.yaml", yaml.safe_dump_all(fresh("helm")))
        helm = [program("helm"), "upgrade", "--install", "--namespace=helm", "apps", bench.scratch / "chart"]
        unchanged, peer, upgrade, _ = bench.medians(
            "350 objects, unchanged",
            {
                "the apply module": ours("ours"),
                "one kubernetes.core.k8s task": listed("peer"),
                "helm upgrade": helm,
                "kubectl apply --server-side": bench.kubectl("kubectl", fresh("kubectl")),
            },
        )
        bench.goal("the list task / apply", peer.seconds / unchanged.seconds, at_least=2)
        bench.goal("helm upgrade / apply", upgrade.seconds / unchanged.seconds, at_least=1)
        first, peer = bench.medians(
            "350 objects, first install",
            {
                "the apply module": lambda n: ours(f"ours-{n}"),
                "one kubernetes.core.k8s task": lambda n: listed(f"peer-{n}"),
            },
            unchanged=False,
        )
        bench.goal("the list task / apply", peer.seconds / first.seconds, at_least=1.5)
        small, large = bench.medians(
            "The apply module, unchanged", {f"{count} objects": ours(f"size-{count}", count) for count in (1000, 10000)}
        )
        bench.goal("10,000 / 1,000", large.seconds / small.seconds, at_most=12)
        bench.goal("megabytes resident at 10,000", large.megabytes, at_most=300)
    return bench.missed
