"""An unchanged site.yml beside its peers, and how it grows with an Instance and with a fleet."""

import tempfile

from tests.cluster import ControlPlane
from tests.jr2.cases import OFFLINE, case_objects, case_variables
from tests.support.kube import Kube

from .timing import Bench


def beside_peers(bench):
    kube = Kube(bench.cluster, "parity-full")
    kube.apply(*case_objects("full", "given"))
    site = bench.site("full", case_variables("full"))
    bench.run(site)
    # The peers get a namespace of their own, and the same contents but for what a server has added.
    Kube(bench.cluster, "peer").make_namespace()
    objects = case_objects("full", "expected", "peer")
    live = kube.get(*(f"{body['kind']}/{body['metadata']['name']}" for body in objects))["items"]
    for body, stored in zip(objects, live, strict=True):
        body.update({key: stored[key] for key in ("data", "description") if key in stored})
    ours, listed, each, _, empty = bench.medians(
        f"The case `full`, unchanged ({len(objects)} objects; site.yml also checks the operator's)",
        {
            "site.yml": site,
            "one kubernetes.core.k8s task": bench.play("list", bench.k8s_task("list", objects)),
            "one such task for each object": bench.play(
                "each", *(bench.k8s_task(f"one-{n}", [o]) for n, o in enumerate(objects))
            ),
            "kubectl apply --server-side": bench.kubectl("kubectl", objects),
            "an empty playbook": bench.play("empty"),
        },
    )
    bench.goal("site.yml / the list task", ours.seconds / listed.seconds, at_most=1)
    bench.goal("a task for each object / site.yml", each.seconds / ours.seconds, at_least=15)
    print(f"         site.yml / an empty playbook: {ours.seconds / empty.seconds:.2f}")


def with_size(bench):
    def site(count):
        secrets = [
            {"name": f"KEY_{n}", "value": f"value-{n}", "hosts": [f"host-{n}.example.com"]} for n in range(count)
        ]
        workspaces = [{"workflow": f"workflow-{n}", "secrets": [f"KEY_{n}"]} for n in range(count)]
        return bench.site(
            f"size-{count}",
            {**OFFLINE, "jr2_name": f"size-{count}", "jr2_secrets": secrets, "jr2_workspaces": workspaces},
        )

    small, large = bench.medians("Workspaces and held secrets, unchanged", {f"{n} and {n}": site(n) for n in (10, 100)})
    bench.goal("100 / 10", large.seconds / small.seconds, at_most=5)
    bench.goal("megabytes resident at 100", large.megabytes, at_most=300)


def with_a_fleet(bench):
    def site(count):
        inventory = bench.file(f"fleet-{count}.ini", "[fleet]\n" + "\n".join(f"fleet-{n}" for n in range(count)))
        variables = {
            **case_variables("menu-agents"),
            "agentinfra_hosts": "fleet",
            "jr2_name": "{{ inventory_hostname }}",
        }
        variables |= {"jr2_namespace": None, "jr2_secrets": variables["jr2_secrets"][:1]}
        return bench.site("fleet", variables, "--inventory", inventory, "--forks=10")

    one, twenty = bench.medians("A fleet, unchanged, with 10 forks", {"1 Instance": site(1), "20 Instances": site(20)})
    bench.goal("20 / 1", twenty.seconds / one.seconds, at_most=12)


def main():
    with ControlPlane() as cluster, tempfile.TemporaryDirectory() as scratch:
        bench = Bench(cluster, scratch)
        for measure in (beside_peers, with_size, with_a_fleet):
            measure(bench)
    return bench.missed
