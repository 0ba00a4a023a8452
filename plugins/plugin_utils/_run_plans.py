"""The plans that one host has had in this run, and the files that show them."""

from __future__ import annotations

import json
import os
from pathlib import Path
from urllib.parse import quote

import yaml
from ansible import constants

from ..module_utils._core.errors import Failure
from ..module_utils._core.plan_text import Described, as_markdown

_FORMAT = 1


class RunPlans:
    """Each task has a process of its own, so they are kept in Ansible's temporary folder, which goes with the run."""

    def __init__(self, host: str, folder: Path | None = None) -> None:
        name = quote(host, safe="") if host.strip(".") else host.replace(".", "%2E")
        self._host, self._folder = host, folder and folder / name
        self._journal = Path(constants.DEFAULT_LOCAL_TMP, f"agentinfra-plans-{name}.json")
        so_far = json.loads(self._journal.read_text()) if self._journal.exists() else {}
        self.plans: list[Described] = so_far.get("plans", [])
        self._unfinished: int = so_far.get("unfinished", 0)

    def begin(self) -> None:
        """So an earlier run's files are gone however this task ends, and a folder that is no good stops it early."""
        self._unfinished += 1
        self._save("Nothing was changed.")

    def end(self, plan: Described | None, succeeded: bool) -> None:
        if plan:
            self.plans = [*(each for each in self.plans if each["plan_digest"] != plan["plan_digest"]), plan]
        self._unfinished -= succeeded
        self._save("")

    def _save(self, state: str) -> None:
        self._journal.write_text(json.dumps({"plans": self.plans, "unfinished": self._unfinished}))
        if self._folder is None:
            return
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            for name, text in self._files().items():
                draft = self._folder / f".{name}.{os.getpid()}"
                draft.write_text(text, encoding="utf-8")
                draft.replace(self._folder / name)
        except OSError as error:
            problem = f"agentinfra_plan_path: cannot write to {self._folder}: {error.strerror}. {state}"
            raise Failure(problem.strip()) from None

    def _files(self) -> dict[str, str]:
        plans = [{key: value for key, value in plan.items() if key != "manifests"} for plan in self.plans]
        whole = {"format": _FORMAT, "host": self._host, "complete": not self._unfinished, "plans": plans}
        manifests = [body for plan in self.plans for body in plan["manifests"]]
        dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
        return {
            "plan.md": as_markdown(self._host, self.plans, not self._unfinished),
            "plan.json": json.dumps(whole, indent=2) + "\n",
            # Through JSON, so that no two parts are one object, which YAML would write as an alias.
            "manifests.yml": yaml.dump_all(json.loads(json.dumps(manifests)), Dumper=dumper, explicit_start=True),
        }
