"""The case `full` as people rerun it: unchanged, from far away, with one key changed, and in a crowded cluster."""

import sys
import tempfile

from tests.harness.cluster import ControlPlane
from tests.harness.crowd import add_nodes, add_secrets
from tests.harness.jr2.cases import case_objects, case_variables
from tests.harness.kube import Kube
from tests.harness.proxy import FaultProxy, write_kubeconfig

from .distance import far_away
from .timing import Bench, Command, Object, Timing


def site(bench: Bench, name: str, **variables: object) -> Command:
    return bench.site(name, {**case_variables("full"), **variables})


def traffic(bench: Bench, **variables: object) -> tuple[int, float]:
    """One run's requests, and the megabytes of their answers before compression."""
    with FaultProxy(bench.cluster, bench.scratch) as proxy:
        bench.run(site(bench, "counted", agentinfra_kubeconfig=str(proxy.kubeconfig), **variables))
    return len(proxy.requests), sum(proxy.answer_sizes) / 1e6


def unchanged(bench: Bench) -> Timing:
    with far_away(bench.cluster.server, 0.05) as server:
        kubeconfig = write_kubeconfig(bench.scratch / "far.kubeconfig", bench.cluster, {"server": server})
        empty, near, far = bench.medians(
            "The case `full`, unchanged",
            {
                "an empty playbook": bench.play("empty"),
                "site.yml": site(bench, "near"),
                "site.yml, 50 ms further away": site(bench, "far", agentinfra_kubeconfig=str(kubeconfig)),
            },
            runs=25,  # Five leave too much noise for a goal this close.
        )
    bench.goal("site.yml / an empty playbook", near.seconds / empty.seconds, at_most=1.6)
    bench.goal("requests", traffic(bench)[0], at_most=25)
    bench.goal("seconds more from far away", far.seconds - near.seconds, at_most=0.6)
    return near


def with_model_key(value: str) -> Object:
    key, *others = case_variables("full")["jr2_secrets"]
    return {"jr2_secrets": [{**key, "value": value}, *others]}


def changed_key(bench: Bench) -> None:
    def rerun(number: int) -> Command:
        return site(bench, "key", **with_model_key(f"model-key-{number}"))

    changed, same = bench.medians(
        "The case `full`, with waits off", {"one changed model key": rerun, "unchanged": rerun}, unchanged=False
    )
    if not all(changed.changed) or any(same.changed):
        sys.exit("A new key must be a change, and the run after it none.")
    bench.goal("changed / unchanged", changed.seconds / same.seconds, at_most=1.4)
    bench.goal("requests", traffic(bench, **with_model_key("another-model-key"))[0], at_most=70)
    bench.run(site(bench, "near"))


def crowded(bench: Bench, kube: Kube, alone: Timing) -> None:
    add_secrets(kube, 5000)
    add_nodes(kube, 1000, case_variables("full")["jr2_sandbox"]["nodeSelector"])
    (beside,) = bench.medians(
        "The case `full`, unchanged, beside 5,000 Secrets and 1,000 Nodes", {"site.yml": site(bench, "near")}
    )
    bench.goal("megabytes read", traffic(bench)[1], at_most=2)
    bench.goal("memory / that without them", beside.megabytes / alone.megabytes, at_most=1.1)


def main() -> bool:
    with ControlPlane() as cluster, tempfile.TemporaryDirectory() as scratch:
        bench, kube = Bench(cluster, scratch), Kube(cluster, "parity-full")
        kube.apply(*case_objects("full", "given"))
        bench.run(site(bench, "near"))
        alone = unchanged(bench)
        changed_key(bench)
        crowded(bench, kube, alone)
    return bench.missed
