"""The `jr2_pack` module: everything that a controller with no Node and no builder needs of an Instance folder."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from .._core.errors import Failure
from .._core.inputs import Input
from .._core.libraries import may_be_missing
from .._core.task import Task
from .._kube.objects import Object
from .config.probing import make_template
from .config.shape import FILE
from .config.source import config_of_folder, read_ca_bundle
from .config.template import Template
from .folder.archive import size_problem
from .folder.node import NodeUnavailable
from .folder.source import instance_folder
from .folder.staging import stage
from .folder.walk import walk
from .images.contexts import describe_images
from .images.packing import build_for_pack
from .inputs.variables import read_ca_text, read_version
from .upstream.kit import kit_files, load_kit
from .upstream.release import DEFAULT_VOLUME, VERSION

with may_be_missing(globals(), "yaml"):
    import yaml

_HEADING = "# Written by jr2_pack.yml. It holds no secret's value.\n"
_FORMAT = 2


class _Literal(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        """Ansible must not read the Instance's texts as templates."""
        templated = any(opening in text for opening in ("{{", "{%", "{#"))
        return self.represent_scalar("!unsafe", text) if templated else self.represent_str(text)


_Literal.add_representer(str, _Literal.represent_text)


def pack(task: Task) -> None:
    variables, controller = Input(task.params["variables"], warn=task.warn), task.params["controller"]
    read_version(variables)
    variables["jr2_instance_path"].text(required=True)
    given = variables["jr2_pack_path"].text(required=True)
    variables.problems += controller.get("problems", [])
    variables.finish()
    folder, target = instance_folder(controller["jr2_instance_path"]), Path(controller["jr2_pack_path"])
    if target.resolve().is_relative_to(folder):
        raise Failure("jr2_pack_path must lie outside jr2_instance_path, or the pack would enter the next Assembly.")
    private, environment = [Path(each) for each in controller.get("private", [])], controller.get("environment", {})
    found, assembly = walk(folder, private), stage(folder, VERSION, private)
    kit = load_kit(Path(controller["jr2_kit_path"]) if controller.get("jr2_kit_path") else None, folder)
    try:
        config = config_of_folder(folder, environment, with_ca_bundle=False)
        task.hide(config.values_on_show(variables, environment))
        template = make_template(folder, environment)
    except NodeUnavailable as why:
        raise Failure(f"Cannot read {FILE} in {folder}: {why}") from None
    for warning in (*found.warnings, *config.warnings):
        task.warn(warning)
    if problem := size_problem(assembly.archive.stat().st_size, DEFAULT_VOLUME):
        task.warn(f"{problem}.")
    ca_bundle = _ca_bundle(task, variables, folder, template)
    images = describe_images(folder, found, assembly)
    images["built"], built = build_for_pack(task, variables, config, found, images, assembly.archive)
    template = _for_a_converge(task, template, images["built"])
    source = {"folder": folder.name, **template.to_record(), "caBundle": ca_bundle}
    values = {
        "jr2_assembly": str(Path(given, "assembly.tar")),
        "jr2_kit_path": str(Path(given, "kit")),
        "jr2_workspaces": found.workspaces,
        "jr2_menu_models": found.menu_models,
        "jr2_instance_harness": found.instance_harness,
        "jr2_effects": found.effects,
        "jr2_assembly_config": {**found.config, "format": _FORMAT, "source": source, "images": images},
    }
    files = {f"kit/{path}": text.encode() for path, text in kit_files(kit).items()}
    files["assembly.tar"] = assembly.archive.read_bytes()
    files["vars.yml"] = (_HEADING + yaml.dump(values, Dumper=_Literal, sort_keys=False, explicit_start=True)).encode()
    try:
        for path, content in files.items():
            task.result["changed"] |= _store(target / path, content, task.check_mode)
    except OSError as error:
        raise Failure(f"Cannot write the pack to {target}: {error}") from None
    task.result.update(
        assembly={"hash": assembly.hash, "workflows": assembly.workflows},
        built_images=built,
        vars_file=str(target / "vars.yml"),
        msg=f"The Assembly {assembly.hash} is packed in {target}.",
    )


def _for_a_converge(task: Task, template: Template, built: dict[str, Object]) -> Template:
    """What only a build uses need not be supplied, but a reference that was recorded without its registry needs it."""
    needless = (
        {"jr2_platforms"} if any("ref" not in each for each in built.values()) else {"jr2_platforms", "jr2_registry"}
    )
    gaps = [gap for gap in template.gaps if gap.variable not in needless]
    for gap in gaps:
        task.note(f"{gap.advice}.")
    if template.lists_all:
        task.warn(f"{FILE} goes through all of process.env, so the pack follows only the variables that are set now.")
    return replace(template, gaps=gaps)


def _ca_bundle(task: Task, variables: Input, folder: Path, template: Template) -> str:
    try:
        text = read_ca_bundle(folder, template.config)
    except Failure as failure:  # The file need not be there, if jr2_ca_bundle comes with the pack.
        task.warn(f"{failure}. Give jr2_ca_bundle with this pack.")
        text = ""
    ca_bundle = read_ca_text(Input(text, f"{FILE} harness.caBundle", variables.problems))
    variables.finish()
    return ca_bundle


def _store(path: Path, content: bytes, check_mode: bool) -> bool:
    if path.is_file() and path.read_bytes() == content:
        return False
    if not check_mode:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{path.name}.{os.getpid()}")
        draft.write_bytes(content)
        draft.replace(path)
    return True
