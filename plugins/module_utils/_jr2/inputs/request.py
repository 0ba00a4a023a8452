"""A converge's whole input."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ..._core.inputs import Input
from ..._core.variables import JR2_CREDENTIALS
from ..._kube.objects import Object
from ..._kube.run_options import RunOptions
from ..config.shape import FILE
from ..images.errands import Supplied
from ..upstream.kit import Kit
from . import git_rules, rules
from .placement import Placement, place
from .settings import Settings
from .variables import read_settings

_READ_BY_THE_RULES = (*JR2_CREDENTIALS, f"{FILE} ")


@dataclass(frozen=True)
class InstanceRequest:
    """It is checked as far as it can be without a cluster."""

    options: RunOptions
    settings: Settings
    placement: Placement
    kit: Kit
    # Its `hash`, its `size`, its `workflows` and the path of its `archive`, if there is one to publish.
    assembly: Object | None
    # A layer that runs alone has only this, to tell whether a publish will follow.
    assembly_hash: str
    warnings: list[str]
    notes: list[str]
    supplied: Supplied

    @classmethod
    def read(cls, values: Object, controller: Object) -> InstanceRequest:
        doubts: list[str] = []
        variables = Input(values, warn=doubts.append)
        options, settings = RunOptions.read(variables), read_settings(variables, controller)
        unset = ", ".join(controller.get("config", {}).get("unset", []))
        notes = [f"{FILE} reads {unset}, which jr2_env does not set"] if unset else []
        # The rules would only restate a malformed value's mistake in other words.
        if any(problem.startswith(_READ_BY_THE_RULES) for problem in variables.problems):
            variables.problems += notes
            variables.finish()
        placement = place(settings)
        variables.problems += [*rules.refusals(settings, placement), *git_rules.push_refusals(settings)]
        variables.problems += notes if variables.problems else []
        variables.finish()
        warnings = [
            *controller.get("warnings", []),
            *doubts,
            *rules.warnings(settings, placement),
            *git_rules.git_warnings(settings),
        ]
        notes = [*controller.get("notes", []), *(f"{note}." for note in notes)]
        kit, supplied = Kit(**controller.get("kit", {})), Supplied(**controller.get("supplied", {}))
        assembly = controller.get("assembly")
        upcoming = assembly["hash"] if assembly else controller.get("assembly_hash", "")
        return cls(options, settings, placement, kit, assembly, upcoming, warnings, notes, supplied)

    def secret_values(self) -> Iterator[str]:
        yield from (secret.value for secret in self.settings.secrets)
        yield self.settings.harness.api_key
        yield from (access.token for entry in self.settings.git for access in (entry.clone, entry.push))
