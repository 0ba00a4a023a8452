"""Runs ansible-playbook as a user would, from the clone."""

import itertools
import json
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[2]
_AMBIENT = ("K8S_AUTH_", "KUBE", "ANSIBLE_", "PYTHONPATH")


@dataclass
class Played:
    code: int
    output: str
    # One for each task that ran, with its `task`, `host` and `failed`.
    results: list

    @property
    def changed(self):
        return sum(map(int, re.findall(r" changed=(\d+)", self.output)))

    @property
    def failure(self):
        """The messages of the tasks that failed."""
        assert self.code, self.output
        return "\n".join(str(result.get("msg")) for result in self.results if result["failed"])

    @property
    def text(self):
        """The output without its line wrapping."""
        return " ".join(self.output.split())

    @property
    def digests(self):
        return re.findall(r"^Plan digest: (\w+)$", self.output, re.MULTILINE)

    @property
    def last(self):
        return self.results[-1]

    def outcomes(self, *wanted):
        """`Kind/name` of the objects that any task reported with one of these outcomes."""
        entries = (entry for result in self.results for entry in result.get("objects") or [])
        return {f"{entry['kind']}/{entry['name']}" for entry in entries if entry.get("outcome") in wanted}


class Running:
    def __init__(self, command, environment, folder, stem):
        self._output, self._results = Path(f"{stem}.log"), Path(f"{stem}.jsonl")
        self._results.touch()
        with self._output.open("w") as log:
            self.process = subprocess.Popen(
                # Under nohup it would inherit a deafness to SIGHUP.
                ["/usr/bin/env", "--default-signal=HUP", *command],
                cwd=folder,
                env={**environment, "TASK_RESULTS": str(self._results)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
            )

    def output(self):
        return self._output.read_text()

    def follow(self):
        """Print the output as it comes."""
        with self._output.open() as log:
            while self.process.poll() is None:
                print(log.read(), end="", flush=True)
                time.sleep(0.2)
            print(log.read(), end="", flush=True)
        return self.finish(check=False)

    def finish(self, check=True, seconds=600):
        try:
            code = self.process.wait(seconds)
        finally:
            self.process.kill()
        played = Played(code, self.output(), [json.loads(line) for line in self._results.read_text().splitlines()])
        assert not (check and code), played.output
        return played


class Ansible:
    def __init__(self, scratch, kubeconfig=None, program=None):
        self._scratch, self._numbers, self._started = Path(scratch), itertools.count(), []
        self.program = program or Path(sys.executable).with_name("ansible-playbook")
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith(_AMBIENT)},
            # Never the developer's own cluster.
            "KUBECONFIG": str(kubeconfig or self._scratch / "no-kubeconfig"),
            "XDG_CACHE_HOME": str(self._scratch / "cache"),
            "npm_config_offline": "true",
            "ANSIBLE_HOME": str(self._scratch / "ansible"),
            "ANSIBLE_CALLBACK_PLUGINS": str(Path(__file__).with_name("callbacks")),
            "ANSIBLE_NOCOLOR": "1",
            # By default a waiting playbook wakes a thousand times a second.
            "ANSIBLE_INTERNAL_POLL_INTERVAL": "0.01",
        }

    def start(self, playbook, variables=None, *arguments, env=None, folder=ROOT):
        """`playbook` is a path from the clone, or a list of tasks for a play on localhost."""
        stem = self._scratch / f"run-{next(self._numbers)}"
        if isinstance(playbook, list):
            play = {"hosts": "localhost", "gather_facts": False, "tasks": playbook}
            playbook = Path(f"{stem}.yml")
            playbook.write_text(yaml.safe_dump([play], sort_keys=False))
        extra = Path(f"{stem}-vars.json")
        extra.write_text(json.dumps(variables or {}, default=str))
        command = [self.program, playbook, "-e", f"@{extra}", *arguments]
        self._started.append(Running(command, {**self.environment, **(env or {})}, folder, stem))
        return self._started[-1]

    def close(self):
        """End the playbooks that still run."""
        for running in self._started:
            running.process.kill()
            running.process.wait()

    def run(self, playbook, variables=None, *arguments, check=True, **options):
        return self.start(playbook, variables, *arguments, **options).finish(check)

    def fail(self, playbook, variables=None, *arguments, **options):
        """Run a playbook that must fail, and return the message."""
        return self.run(playbook, variables, *arguments, check=False, **options).failure
