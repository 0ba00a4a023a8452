"""The `jr2_pack` module: everything that a controller with no Node needs of an Instance folder."""

from __future__ import annotations

import os
from pathlib import Path

import yaml

from .._errors import Failure
from .._inputs import Input
from .._task import Task
from .folder.staging import stage
from .folder.walk import walk
from .kit import kit_files, load_kit
from .reading.variables import read_version
from .release import VERSION

_HEADING = "# Written by jr2_pack.yml. It holds no secret's value.\n"


class _Literal(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        """Ansible must not read the Instance's texts as templates."""
        templated = any(opening in text for opening in ("{{", "{%", "{#"))
        return self.represent_scalar("!unsafe", text) if templated else self.represent_str(text)


_Literal.add_representer(str, _Literal.represent_text)


def pack(task: Task) -> None:
    variables, paths = Input(task.params["variables"]), task.params["controller"]
    read_version(variables)
    variables["jr2_instance_path"].text(required=True)
    given = variables["jr2_pack_path"].text(required=True)
    variables.finish()
    folder, target = Path(paths["jr2_instance_path"]), Path(paths["jr2_pack_path"])
    if target.resolve().is_relative_to(folder.resolve()):
        raise Failure("jr2_pack_path must lie outside jr2_instance_path, or the pack would enter the next Assembly.")
    found, assembly = walk(folder), stage(folder, VERSION)
    kit = load_kit(Path(paths["jr2_kit_path"]) if paths.get("jr2_kit_path") else None, folder)
    values = {
        "jr2_assembly": str(Path(given, "assembly.tar")),
        "jr2_kit_path": str(Path(given, "kit")),
        "jr2_workspaces": found.workspaces,
        "jr2_menu_models": found.menu_models,
        "jr2_instance_harness": found.instance_harness,
        "jr2_effects": found.effects,
        "jr2_assembly_config": found.config,
    }
    files = {f"kit/{path}": text.encode() for path, text in kit_files(kit).items()}
    files["assembly.tar"] = assembly.archive.read_bytes()
    files["vars.yml"] = (_HEADING + yaml.dump(values, Dumper=_Literal, sort_keys=False, explicit_start=True)).encode()
    try:
        for path, content in files.items():
            task.result["changed"] |= _store(target / path, content, task.check_mode)
    except OSError as error:
        raise Failure(f"Cannot write the pack to {target}: {error}") from None
    for context in found.image_contexts:
        task.note(
            f"Build {context['path']}, and give the image in jr2_sandbox_images under the key {context['digest']}."
        )
    task.result.update(
        assembly={"hash": assembly.hash, "workflows": assembly.workflows},
        vars_file=str(target / "vars.yml"),
        msg=f"The Assembly {assembly.hash} is packed in {target}.",
    )


def _store(path: Path, content: bytes, check_mode: bool) -> bool:
    if path.is_file() and path.read_bytes() == content:
        return False
    if not check_mode:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{path.name}.{os.getpid()}")
        draft.write_bytes(content)
        draft.replace(path)
    return True
