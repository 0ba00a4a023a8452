"""Reads what lives on the controller, as plain data that can travel to a module on another host."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path

from .._errors import Failure
from .._inputs import Input
from .._kube.objects import Object
from .._variables import JR2_WALKED
from .folder.archive import read_assembly
from .folder.staging import stage
from .folder.walk import WalkUnavailable, walk
from .kit import load_kit
from .reading.secrets import token_variables
from .release import VERSION

_NEED_NO_KIT = ("priority_classes", "held_pki")


class Controller:
    """Failures are kept in `found["problems"]`, to be reported together with the variables' mistakes."""

    def __init__(self, variables: Object, find_path: Callable[[str], Path]) -> None:
        self._variables = Input(variables)
        self._find_path = find_path
        self.found: Object = {"problems": [], "warnings": []}

    def path(self, variable: str) -> Path | None:
        given = self._variables[variable].text()
        return self._find_path(given) if given else None

    def for_converge(self, step: str) -> Object:
        names = token_variables(self._variables["jr2_git_credentials"])
        self.found["environment"] = {name: os.environ[name] for name in names if os.environ.get(name)}
        self._walk()
        if step not in _NEED_NO_KIT:
            self.kit()
        if step in ("plan", "assembly"):
            self._assembly()
        return self.found

    def kit(self) -> Object:
        with self._keeping_failures():
            self.found["kit"] = asdict(load_kit(self.path("jr2_kit_path"), self.path("jr2_instance_path")))
        return self.found

    def _walk(self) -> None:
        folder = self.path("jr2_instance_path")
        if folder is None:
            return
        with self._keeping_failures():
            try:
                self.found["walk"] = asdict(walk(folder))
            except WalkUnavailable as reason:
                if not all(self._variables[name].given for name in JR2_WALKED):
                    raise
                first_line = str(reason).partition("\n")[0]
                self.found["warnings"].append(f"{first_line}. The variables are used unchecked.")

    def _assembly(self) -> None:
        folder, archive = self.path("jr2_instance_path"), self.path("jr2_assembly")
        with self._keeping_failures():
            if folder and archive:
                raise Failure("jr2_assembly: cannot be set together with jr2_instance_path; keep one")
            if assembly := (read_assembly(archive) if archive else stage(folder, VERSION) if folder else None):
                self.found["assembly"] = {"hash": assembly.hash, "archive": str(assembly.archive)}

    @contextlib.contextmanager
    def _keeping_failures(self) -> Iterator[None]:
        try:
            yield
        except Failure as failure:
            self.found["problems"].append(str(failure))
