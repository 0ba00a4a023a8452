"""Times commands in turns, so that a busy moment of the machine falls on all of them."""

import json
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from tests.harness.cluster import ControlPlane, program
from tests.harness.playbooks import ROOT, Ansible
from tests.harness.programs.node import node_environment

Command = list[str | Path]
Object = dict[str, Any]
# In a small process of its own, since a child's peak memory starts from its parent's.
_MEASURE = """
import os, sys, time
started = time.monotonic()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as figures:
    print(time.monotonic() - started, usage.ru_maxrss / 1024, file=figures)
sys.exit(status != 0)
"""


@dataclass
class Timing:
    seconds: float
    megabytes: float
    # For each run, whether its recap showed a change.
    changed: list[bool]


class Bench:
    def __init__(self, cluster: ControlPlane, scratch: str) -> None:
        self.cluster, self.scratch = cluster, Path(scratch)
        playbooks = Ansible(scratch, cluster.kubeconfig).environment
        self._environment = {**playbooks, **node_environment(self.scratch), "TMPDIR": str(scratch)}
        del self._environment["ANSIBLE_CALLBACK_PLUGINS"], self._environment["ANSIBLE_INTERNAL_POLL_INTERVAL"]
        self.missed = False

    def file(self, name: str, content: object) -> Path:
        (self.scratch / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return self.scratch / name

    def manifests(self, name: str, objects: list[Object]) -> Path:
        return self.file(f"{name}.objects.yml", yaml.safe_dump_all(objects))

    def site(self, name: str, variables: Object, *arguments: str | Path) -> Command:
        return self.playbook("site.yml", name, variables, *arguments)

    def playbook(self, path: str, name: str, variables: Object, *arguments: str | Path) -> Command:
        return self._ansible(path, "-e", f"@{self.file(f'{name}.json', variables)}", *arguments)

    def play(self, name: str, *tasks: Object) -> Command:
        play = {"hosts": "localhost", "gather_facts": False, "tasks": list(tasks)}
        return self._ansible(self.file(f"{name}.yml", [play]))

    def k8s_task(self, name: str, objects: list[Object]) -> Object:
        return {"kubernetes.core.k8s": {"src": str(self.manifests(name, objects))}}

    def kubectl(self, name: str, objects: list[Object]) -> Command:
        return [program("kubectl"), "apply", "--server-side", "--force-conflicts", "-f", self.manifests(name, objects)]

    def run(self, command: Command) -> Timing:
        """The memory is the peak of the largest process."""
        figures = self.scratch / "figures"
        with (self.scratch / "output").open("w") as log:
            done = subprocess.run(
                [sys.executable, "-S", "-c", _MEASURE, figures, *command],
                cwd=ROOT,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                check=False,
            )
        if done.returncode:
            sys.exit(f"{command} failed:\n{self.output()}")
        seconds, megabytes = map(float, figures.read_text().split())
        recap = self.output().partition("PLAY RECAP")[2]
        return Timing(seconds, megabytes, [recap.count("changed=0") != recap.count("changed=")])

    def output(self) -> str:
        return (self.scratch / "output").read_text()

    def medians(
        self,
        title: str,
        commands: Mapping[str, Command | Callable[[int], Command]],
        unchanged: bool = True,
        runs: int = 5,
    ) -> Iterable[Timing]:
        """`commands` maps a label to a command, or to a function from the round's number to one."""
        timings = {label: [] for label in commands}
        for number in range(-1 if unchanged else 0, runs):
            for label, command in commands.items():
                timing = self.run(command(number) if callable(command) else command)
                if number >= 0:
                    timings[label].append(timing)
                    if unchanged and any(timing.changed):
                        sys.exit(f"{label} was not an unchanged run:\n{self.output()}")
        print(f"\n{title}, median of {runs}")
        found = {}
        for label, each in timings.items():
            seconds, megabytes = statistics.median(t.seconds for t in each), max(t.megabytes for t in each)
            found[label] = Timing(seconds, megabytes, [any(t.changed) for t in each])
            print(f"  {label:48}{found[label].seconds:7.2f} s{found[label].megabytes:6.0f} MB", flush=True)
        return found.values()

    def goal(self, text: str, value: float, *, at_most: float | None = None, at_least: float | None = None) -> None:
        met = value <= at_most if at_least is None else value >= at_least
        limit = f"at most {at_most}" if at_least is None else f"at least {at_least}"
        print(f"  {'met' if met else 'MISSED':7}{text}: {value:.2f}, {limit}", flush=True)
        self.missed |= not met

    def _ansible(self, *arguments: str | Path) -> Command:
        return [Path(sys.executable).with_name("ansible-playbook"), *arguments]
