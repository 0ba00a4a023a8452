"""An unchanged site.yml with one record and with 200. Alone: `python -m tests.bench.registration`."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.cluster import ControlPlane
from tests.doubles.ateapi import PROTO, PROTO_PATH, local_ateapi, make_repository
from tests.doubles.ax import AX_PROTO, AX_PROTO_PATH, local_ax
from tests.registration.documents import gateway, model, template, workspace
from tests.support.playbooks import Ansible

RUNS = 5
LARGEST_RATIO = 2
CASES = {
    "1 template": ([template()], []),
    "200 templates": ([template(f"t{number}") for number in range(200)], []),
    "1 AX record": ([], [model()]),
    "200 AX records": ([], [(workspace, gateway, model)[number % 3](f"r{number}") for number in range(200)]),
}


def measure(cluster, scratch):
    """For each case, the seconds of its first run and the median of its unchanged runs."""
    commit, tree = make_repository(scratch / "source", {PROTO_PATH: PROTO, AX_PROTO_PATH: AX_PROTO})
    ansible = Ansible(scratch, cluster.kubeconfig)
    with local_ateapi(cluster) as api, local_ax() as ax:
        api.add_atespace(name="billing")
        common = {"substrate_tree": tree, "registration_substrate_endpoint": api.endpoint}
        common["registration_ax_endpoint"] = ax.endpoint
        for prefix in ("substrate", "registration_ax"):
            common |= {f"{prefix}_source": scratch / "source", f"{prefix}_commit": commit}

        def seconds(case, first):
            lists = dict(zip(("registration_actor_templates", "registration_ax"), CASES[case], strict=True))
            owner = {"registration_owner": case.replace(" ", "-"), "agentinfra_wait": not first}
            started = time.monotonic()
            assert ansible.run("site.yml", common | lists | owner).changed == first
            return time.monotonic() - started

        firsts = {case: seconds(case, True) for case in CASES}
        api.add_worker(name="worker-1")  # Only now, so that the double's own work is not timed.
        # In turns, so that a busy moment of the machine falls on every case.
        rounds = [{case: seconds(case, False) for case in CASES} for _ in range(RUNS)]
    return {case: (firsts[case], statistics.median(each[case] for each in rounds)) for case in CASES}


def main():
    with ControlPlane() as cluster, tempfile.TemporaryDirectory() as scratch:
        timings = measure(cluster, Path(scratch))
    print(f"{'Registration, against the doubles':36}{'first':>8}{'unchanged':>11}")
    for case, (first, unchanged) in timings.items():
        print(f"{case:36}{first:7.2f}s{unchanged:10.2f}s")
    medians = [unchanged for _, unchanged in timings.values()]
    ratio = max(many / one for one, many in zip(medians[::2], medians[1::2], strict=True))
    print(f"200 unchanged records take at most {ratio:.2f} times as long as one. The limit is {LARGEST_RATIO}.")
    return int(ratio > LARGEST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
