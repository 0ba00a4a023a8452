"""`make docs`: writes the roles' argument specs, jr2's list of layer tasks and docs/reference.md."""

import ast
import re
from collections import ChainMap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from ansible_collections.agentinfra.kube.plugins.module_utils._core.variables import VARIABLES, Variable

from tests.harness.playbooks import ROOT

from . import argument_specs, layer_tasks
from .argument_specs import ENTRY_POINTS, describe

PAGE = ROOT / "docs" / "reference.md"
MODULES = sorted((ROOT / "plugins" / "modules").glob("*.py"))
ROLES = sorted(path.name for path in (ROOT / "roles").iterdir())
_FIRST_RELEASE = "0.1.0"
_SUPPORT = {"full": "Supported.", "partial": "Partly supported.", "none": "Not supported.", "N/A": "Does not apply."}
_GROUPS = {"agentinfra": "Every role", "jr2": "jr2", "substrate": "Substrate", "registration": "Registration"}
_INTRODUCTION = """# Reference

<!-- Written by `make docs` from the table of variables and the modules' documentation. Do not edit it. -->

This page lists every [variable](#variables), [role](#roles) and [module](#modules). The [glossary](glossary.md)
explains the platforms' terms. `ansible-doc agentinfra.kube.MODULE` adds examples, and a sample of each result.

The texts `"false"` and `"2"` mean what they say. Null or `""` means unset, but is refused as a secret's value.
`""` is also refused as `agentinfra_expect_plan`.
A list or a map can also be given as JSON text, and the type `words` is a list that can also be written `a,b`.
An unknown key inside a variable is an error.

An unknown name that starts with `agentinfra_`, `jr2_`, `substrate_` or `registration_` draws a warning. Four variables
choose the cluster: `agentinfra_kubeconfig`, `agentinfra_context`, `agentinfra_cluster_uid` and `agentinfra_hosts`.
While one of them is unset, a name that is nearly its own, such as `agentinfra_contxt` or `jr2_context`, is refused.
"""


def entry_points(role: str) -> dict[str, Any]:
    return yaml.safe_load(argument_specs.path(role).read_text())["argument_specs"]


def _blocks(path: Path) -> dict[str, Any]:
    assignments = (node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Assign))
    texts = ((node.targets[0], node.value) for node in assignments if isinstance(node.value, ast.Constant))
    return {name.id: yaml.safe_load(text.value) for name, text in texts if isinstance(text.value, str)}


def _fragment(name: str) -> dict[str, Any]:
    file, _, part = name.removeprefix("agentinfra.kube.").partition(".")
    return _blocks(ROOT / "plugins" / "doc_fragments" / f"{file}.py")[part.upper() or "DOCUMENTATION"]


def _new_in(version: str | None) -> list[str]:
    return [f"New in {version}."] if version and version != _FIRST_RELEASE else []


def _prose(description: str | list[str]) -> str:
    text = " ".join(description if isinstance(description, list) else [description])
    return re.sub(r"\b(?:RV|[CVOME])\(([^)]*)\)", r"`\1`", " ".join(text.split())).replace("|", r"\|")


def _table(heading: str, entries: dict[str, Any]) -> str:
    lines = [f"| {heading} | Type | Meaning |", "|---|---|---|"]
    for name, entry in entries.items():
        facts = [_prose(entry["description"])]
        facts += [f"One of {', '.join(f'`{each}`' for each in entry['choices'])}."] if "choices" in entry else []
        facts += _new_in(entry.get("version_added"))
        facts += [f"Default: `{str(entry['default']).lower()}`."] if entry.get("default") not in (None, {}, []) else []
        facts += ["Required."] if entry.get("required") and "Required" not in facts[0] else []
        lines.append(f"| `{name}` | {entry.get('type', 'str')} | {' '.join(facts)} |")
    return "\n".join(lines) + "\n" if entries else ""


def _variables() -> Iterator[str]:
    for prefix, title in _GROUPS.items():
        group = {name: variable for name, variable in VARIABLES.items() if name.startswith(f"{prefix}_")}
        rows = (
            f"| `{name}` | {each.type} | {describe(each, *_new_in(each.added))} | {_readers(each)} |"
            for name, each in group.items()
        )
        yield f"### {title}\n"
        yield "\n".join(["| Variable | Type | Meaning | Read by |", "|---|---|---|---|", *rows, ""])
        for name, variable in group.items():
            if variable.options:
                rows = (f"| `{each.path}` | {each.type} | {describe(each)} |" for each in variable.options)
                yield f"#### {'The keys of' if variable.type == 'map' else 'Each entry of'} `{name}`\n"
                if any("*" in each.path for each in variable.options):
                    yield "`*` stands for a name of your choice.\n"
                yield "\n".join(["| Key | Type | Meaning |", "|---|---|---|", *rows, ""])


def _readers(variable: Variable) -> str:
    verbs: dict[str, list[str]] = {}
    for platform, *verb in sorted(map(str.split, variable.read_by)):
        verbs.setdefault(platform, []).extend(verb)
    groups = (f"{platform}: {', '.join(each)}" if each else platform for platform, each in verbs.items())
    return "; ".join([*(f"`{name}`" for name in variable.playbooks), *groups]) or "the playbooks"


def _roles() -> str:
    rows = (f"| `{role}` | `{name}` | {entry.title} |" for role in ROLES for name, entry in ENTRY_POINTS[role].items())
    return "\n".join(["| Role | `tasks_from` | Does |", "|---|---|---|", *rows]) + "\n"


def _mode(mode: str, parts: list[dict[str, Any]]) -> str:
    found = ChainMap(*(part.get("attributes", {}).get(f"{mode}_mode", {}) for part in parts))
    return f"- `--{mode}`: {_SUPPORT[found['support']]} {_prose(found['details'])}\n"


def _module(path: Path) -> Iterator[str]:
    blocks = _blocks(path)
    documentation = blocks["DOCUMENTATION"]
    names = documentation["extends_documentation_fragment"]
    parts = [documentation, *(_fragment(name) for name in names if name != "agentinfra.kube.cluster")]
    summary = [f"{documentation['short_description']}.", _prose(documentation["description"])]
    yield f"### `{path.stem}`\n"
    yield " ".join([*summary, *_new_in(documentation["version_added"])]) + "\n"
    yield "".join(_mode(mode, parts) for mode in ("check", "diff"))
    yield _table("Option", {name: each for part in parts for name, each in part.get("options", {}).items()})
    yield _table("Result", blocks.get("RETURN") or {})


def page() -> str:
    parts = [_INTRODUCTION, "## Variables\n", *_variables(), "## Roles\n", _roles(), "## Modules\n"]
    parts.append(
        "Those that reach a cluster are in the action groups `agentinfra.kube.kube` and `agentinfra.kube.all`, and "
        "take these options too. [Connecting](connecting.md) explains them.\n"
    )
    parts.append(_table("Connection option", _fragment("cluster")["options"]))
    return "\n".join(filter(None, [*parts, *(part for path in MODULES for part in _module(path))]))


if __name__ == "__main__":
    for role in ROLES:
        argument_specs.path(role).write_text(argument_specs.text(role))
    layer_tasks.PATH.write_text(layer_tasks.text())
    PAGE.write_text(page())
