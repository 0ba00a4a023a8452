"""Reads what lives on the controller, as plain data that can travel to a module on another host."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import cached_property
from pathlib import Path

from ..._core.errors import Failure
from ..._core.inputs import Input
from ..._core.variables import JR2_WALKED
from ..._kube.objects import Object
from ..config.environment import read_environment
from ..config.places import VARIABLES, value_at
from ..config.shape import FILE
from ..config.source import Config, config_of_folder, config_of_pack
from ..config.template import Environment, Template
from ..folder.archive import Assembly, read_assembly
from ..folder.facts import Walk
from ..folder.node import NodeUnavailable
from ..folder.source import instance_folder
from ..steps.layers import LAYERS, Layer
from ..upstream.kit import load_kit
from ..upstream.release import VERSION
from .overlay import overlay
from .secrets import token_variables


class Controller:
    """Failures are kept in `found["problems"]`, to be reported together with the variables' mistakes."""

    def __init__(self, variables: Object, find_path: Callable[[str], Path]) -> None:
        self._variables = Input(variables)
        self._find_path = find_path
        self.found: Object = {"problems": [], "warnings": [], "notes": [], "hidden": []}
        # For the variables that only the controller reads. The module reports the mistakes in all others.
        self._own = Input(variables, "", self.found["problems"])
        self._packed = self._own["jr2_assembly_config"]["source"] if self._is_pack else Input(None)

    def path(self, variable: str) -> Path | None:
        given = self._variables[variable].text()
        return self._find_path(given) if given else None

    @property
    def _is_pack(self) -> bool:
        return bool(self._variables["jr2_assembly"].given and self._variables["jr2_assembly_config"].parsed())

    @cached_property
    def folder(self) -> Path | None:
        """A pack is used in place of the folder, so that one variables file serves for packing and for converging."""
        return None if self._is_pack else self.path("jr2_instance_path")

    @cached_property
    def environment(self) -> dict[str, str]:
        return read_environment(self._own, self.path("jr2_env_file"))

    @cached_property
    def private(self) -> list[Path]:
        """What must stay out of an Assembly: the file of values, and the link by which it was named."""
        file = self.path("jr2_env_file")
        return [file.parent.resolve() / file.name, file.resolve()] if file and file.is_file() else []

    def for_converge(self, step: str, alone: bool = False) -> Object:
        layers = list(LAYERS.values()) if step == "plan" else [LAYERS.get(step, Layer())]
        with self._keeping_failures():
            self._read_instance(with_assembly=any(layer.needs_assembly for layer in layers))
        if alone and step in LAYERS and LAYERS[step].follows_workflows:
            self._note_assembly_hash()
        names = token_variables(overlay(self._variables, Config.found_by(self.found))["jr2_git_credentials"])
        tokens = {name: self.environment.get(name) or os.environ.get(name) for name in names}
        self.found["environment"] = {name: token for name, token in tokens.items() if token}
        # A patch is judged against every layer's objects.
        needs_kit = any(layer.needs_kit for layer in layers) or self._variables["jr2_patches"].parsed()
        return self.kit() if needs_kit else self.found

    def for_identity(self, variables: Collection[str], unknown: Collection[str] = ()) -> Object:
        """The config's counterparts of these variables. `unknown` are entries of jr2_env whose values cannot be had."""
        from ..config.probing import made_up

        wanted = [place for place, name in VARIABLES.items() if name in variables and not self._variables[name].given]
        if not wanted or not (self.folder or self._packed.given):
            return self.found
        with self._keeping_failures():
            config = self._config(self.environment, with_bundle=False)
            if needed := [name for name in config.read if name in unknown]:
                other = self._config(
                    {**self.environment, **{name: made_up(name) for name in needed}}, with_bundle=False
                )
                if any(value_at(config.values, place) != value_at(other.values, place) for place in wanted):
                    raise Failure(
                        f"jr2_env: {', '.join(needed)} cannot be resolved, and {FILE} needs that for a setting that "
                        "this playbook uses, such as the Instance's name. Load the file that defines the value"
                    )
            self._take_config(config, variables)
            self.found["config"]["values"] = {place[0]: config.values.get(place[0]) for place in wanted}
        if self._variables["jr2_name"].given:  # Which Instance is meant is clear, so the rest can do with defaults.
            self.found["warnings"] += [f"{FILE} was not read: {problem}" for problem in self.found["problems"]]
            self.found["problems"].clear()
        return self.found

    def for_pack(self) -> Object:
        names = ("jr2_instance_path", "jr2_kit_path", "jr2_pack_path")
        paths = {name: str(path) for name in names if (path := self.path(name))}
        return self.found | paths | {"environment": self.environment, "private": list(map(str, self.private))}

    def kit(self) -> Object:
        with self._keeping_failures():
            self.found["kit"] = asdict(load_kit(self.path("jr2_kit_path"), self.path("jr2_instance_path")))
        return self.found

    def _read_instance(self, with_assembly: bool) -> None:
        archive, environment = self.path("jr2_assembly"), self.environment
        if self.folder:
            self.found["config"] = asdict(Config({}, self.folder.resolve().name))
            if archive:
                raise Failure(
                    "jr2_assembly: cannot be set together with jr2_instance_path, unless it comes with the other "
                    "variables of its pack; keep one"
                )
            self._read_folder(self.folder, with_assembly)
            return
        if self._is_pack and self._variables["jr2_instance_path"].given:
            self.found["notes"].append("The pack in jr2_assembly is used, and the folder in jr2_instance_path is not.")
        if self._packed.given:
            self._take_config(self._config(environment))
            self.found["images"] = self._own["jr2_assembly_config"]["images"].value
        if archive:
            self.found["archive"] = str(archive)
            if with_assembly:
                self._take_assembly(read_assembly(archive))

    def _note_assembly_hash(self) -> None:
        """A failure to stage it is for the layer that publishes to report."""
        from ..folder.staging import stage

        with contextlib.suppress(Failure):
            if self.folder:
                self.found["assembly_hash"] = stage(instance_folder(self.folder), VERSION, self.private).hash
            elif archive := self.path("jr2_assembly"):
                self.found["assembly_hash"] = read_assembly(archive).hash

    def _read_folder(self, folder: Path, with_assembly: bool) -> None:
        # Imported only here, so that a run from variables or a pack does not pay for them.
        from ..folder.staging import stage
        from ..images.contexts import describe_images, has_contexts

        folder = instance_folder(folder)
        with ThreadPoolExecutor(1) as beside:  # The config needs Node on every run, and the rest is usually cached.
            config = beside.submit(self._config, self.environment)
            walked = self._walk(folder)
            assembly = None
            if with_assembly or has_contexts(folder, walked):
                with self._keeping_failures():
                    assembly = stage(folder, VERSION, self.private)
            if walked is None and isinstance(config.exception(), NodeUnavailable):
                del self.found["config"]
                self.found["warnings"].append(f"{FILE} cannot be read either, so only the variables' settings count.")
            else:
                with self._keeping_failures():
                    self._take_config(config.result())
        if assembly and with_assembly:
            self._take_assembly(assembly)
        if assembly or not has_contexts(folder, walked):
            self.found["images"] = describe_images(folder, walked, assembly)
            self.found["archive"] = str(assembly.archive) if assembly else ""

    def _walk(self, folder: Path) -> Walk | None:
        from ..folder.walk import WalkUnavailable, walk

        try:
            found = walk(folder, self.private)
        except WalkUnavailable as reason:
            if not all(self._variables[name].given for name in JR2_WALKED):
                raise
            first_line = str(reason).partition("\n")[0]
            self.found["warnings"].append(f"{first_line}. The variables are used unchecked against the Workflows.")
            return None
        self.found["walk"] = asdict(found)
        self.found["warnings"] += found.warnings
        return found

    def _config(self, environment: Environment, with_bundle: bool = True) -> Config:
        if self.folder is None:
            return config_of_pack(self._packed, environment)
        with_bundle = with_bundle and not self._variables["jr2_ca_bundle"].given
        return config_of_folder(instance_folder(self.folder), environment, with_bundle)

    def _take_config(self, config: Config, only: Collection[str] | None = None) -> None:
        """With `only`, just these variables matter."""
        self.found["config"] = asdict(config)
        self.found["hidden"] = sorted(set(config.values_on_show(self._variables, self.environment)))
        if self._packed.given:
            template = Template.from_record(self._packed)
            gaps = template.open_gaps(self._variables, self.environment)
            self.found["problems"] += [gap.advice for gap in gaps if only is None or gap.variable in only]
            if only is None:
                self.found["problems"] += template.refusals(self.environment)
        if only is None:
            self.found["warnings"] += config.warnings

    def _take_assembly(self, assembly: Assembly) -> None:
        archive = assembly.archive
        self.found["assembly"] = {"hash": assembly.hash, "archive": str(archive), "size": archive.stat().st_size}
        self.found["assembly"]["workflows"] = list(assembly.workflows)

    @contextlib.contextmanager
    def _keeping_failures(self) -> Iterator[None]:
        try:
            yield
        except NodeUnavailable as why:
            self.found["problems"].append(f"Cannot read {FILE} in {self.folder}: {why}")
        except Failure as failure:
            self.found["problems"].append(str(failure))
