"""`make faults`: seeded schedules of lost connections, refusals, stalls and kills, thrown at a converge.

`make faults ARGS="17 18"` runs the seeds from 17 up to 18.
"""

import base64
import json
import random
import sys
import tempfile
import threading
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.harness.cluster import ControlPlane
from tests.harness.jr2.instance import CHAT_TOKEN, EVERYTHING, MODEL_KEY, Instance
from tests.harness.kube import Kube
from tests.harness.operations import succeeded
from tests.harness.playbooks import Ansible
from tests.harness.proxy import DROP_AFTER, DROP_BEFORE, STALL, FaultProxy, Request

SCHEDULES = 200
# Most of a killed schedule's time is spent waiting for its lock to lapse.
AT_ONCE = 4
_TROUBLES = (DROP_BEFORE, DROP_AFTER, (429, "slow down", ("Retry-After", "1")), (503, "unavailable"))
_GENERATED = {"jr2-instance", "jr2-held-ca"}


class Schedule:
    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self._mutex = threading.Lock()
        self.installed = self._random.random() < 0.5
        self._rate = self._random.choice((0.02, 0.05, 0.15))
        self.ending = self._random.choice(("kill", "kill", "outage", "stall", "none"))
        self._writes_left = self._random.randrange(12 if self.installed else 45)
        self._outage = None
        self.kill = None

    def fault(self, request: Request) -> object:
        with self._mutex:
            if self._outage:
                return self._outage
            self._writes_left -= request.writes and "accessreviews" not in request.path
            if self._writes_left >= 0 or self.ending == "none":
                return self._random.choice(_TROUBLES) if self._random.random() < self._rate else None
            self._writes_left = sys.maxsize
            if self.ending == "stall":
                return STALL
            if self.ending == "outage":
                self._outage = self._random.choice(_TROUBLES)
            else:
                self.kill()
                self._outage = DROP_BEFORE
            return self._random.choice((DROP_BEFORE, DROP_AFTER))


def run_schedule(cluster: ControlPlane, scratch: Path, seed: int) -> str:
    """Returns how the troubled run ended. Anything that must not happen fails an assertion."""
    schedule, kube = Schedule(seed), Kube(cluster, f"faults-{seed}")
    instance = Instance(cluster, kube)
    if schedule.installed:
        succeeded(instance.converge())
        instance.variables["jr2_secrets"][0]["value"] += "-second"
        instance.variables["jr2_workspaces"][0]["workflow"] = "renamed"
    before = _generated(kube)

    with FaultProxy(cluster, scratch) as proxy:
        variables = {**instance.variables, "agentinfra_timeout": 5}
        running = Ansible(scratch, proxy.kubeconfig).start("site.yml", variables, "--diff", "-v")
        schedule.kill, proxy.fault = running.process.kill, schedule.fault
        played = running.finish(check=False)
    between = _generated(kube)
    assert before.items() <= between.items(), "a key changed"
    assert "Traceback" not in played.output, played.output
    if played.code > 0:
        assert "API server" in played.failure or "lock" in played.failure, played.failure
    for value in (MODEL_KEY, CHAT_TOKEN, cluster.token, *between.values()):
        assert value not in played.output and base64.b64encode(value.encode()).decode() not in played.output

    clean = succeeded(instance.converge(agentinfra_timeout=60))
    assert played.code or not clean["any_changed"], "a run that succeeded had not converged"
    # Now with one part less, so that whatever was written and not recorded would be left over.
    succeeded(instance.converge(jr2_effects=[], agentinfra_timeout=60))
    assert between.items() <= _generated(kube).items(), "a key changed"
    assert not succeeded(instance.converge(jr2_effects=[]))["any_changed"]
    recorded = json.loads(kube.get("configmap", "agentinfra.jr2")["data"]["inventory.json"])["objects"]
    live = {
        f"{body['kind']}/{body['metadata']['name']}"
        for body in kube.get(EVERYTHING, "--selector=jr2.dev/instance")["items"]
    }
    made_by_kubernetes = {"PersistentVolumeClaim/conversations-jr2-instance-harness-0"}
    assert live - made_by_kubernetes == {f"{each['kind']}/{each['name']}" for each in recorded}
    assert "Deployment/jr2-instance-effector" not in live
    kube("delete", "namespace", kube.namespace, "--wait=false")
    return "killed" if played.code < 0 else "failed clearly" if played.code else "converged"


def _generated(kube: Kube) -> dict[tuple[str, str], str]:
    names = _GENERATED & kube.names("secret")
    return {(name, key): value for name in names for key, value in kube.secret(name).items() if key != "ca.crt"}


def main(seeds: range) -> bool:
    with ControlPlane() as cluster, tempfile.TemporaryDirectory() as scratch:

        def attempt(seed: int) -> str:
            Path(scratch, str(seed)).mkdir()
            try:
                outcome = run_schedule(cluster, Path(scratch, str(seed)), seed)
            except AssertionError:
                traceback.print_exc()
                outcome = "BROKEN"
            print(f"seed {seed}: {outcome}", flush=True)
            return outcome

        with ThreadPoolExecutor(AT_ONCE) as pool:
            outcomes = Counter(pool.map(attempt, seeds))
    print(", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common()))
    return "BROKEN" in outcomes


if __name__ == "__main__":
    sys.exit(main(range(*map(int, sys.argv[1:] or [SCHEDULES]))))
