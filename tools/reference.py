"""`make docs`: writes docs/reference.md from the roles' argument specs and the modules' documentation."""

import ast
import re

import yaml

from tests.harness.playbooks import ROOT

PAGE = ROOT / "docs" / "reference.md"
MODULES = sorted((ROOT / "plugins" / "modules").glob("*.py"))
ROLES = sorted(path.name for path in (ROOT / "roles").iterdir())
_GROUPS = {"agentinfra": "Every role", "jr2": "jr2", "substrate": "Substrate", "registration": "Registration"}
_INTRODUCTION = """# Reference

<!-- Written by `make docs` from the roles' argument specs and the modules' documentation. -->

The texts `"false"` and `"2"` mean what they say. Null or `""` means unset, but is refused as a secret's value.
An unknown key inside a variable is an error, and a variable's name that is nearly one of these draws a warning.
"""


def entry_points(role):
    return yaml.safe_load((ROOT / "roles" / role / "meta" / "argument_specs.yml").read_text())["argument_specs"]


def _blocks(path):
    assignments = (node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Assign))
    texts = ((node.targets[0], node.value) for node in assignments if isinstance(node.value, ast.Constant))
    return {name.id: yaml.safe_load(text.value) for name, text in texts if isinstance(text.value, str)}


def _fragment_options(name):
    file, _, part = name.removeprefix("agentinfra.kube.").partition(".")
    return _blocks(ROOT / "plugins" / "doc_fragments" / f"{file}.py")[part.upper() or "DOCUMENTATION"].get(
        "options", {}
    )


def _prose(description):
    text = " ".join(description if isinstance(description, list) else [description])
    return re.sub(r"\b(?:RV|[CVOME])\(([^)]*)\)", r"`\1`", " ".join(text.split())).replace("|", r"\|")


def _table(heading, entries):
    lines = [f"| {heading} | Type | Meaning |", "|---|---|---|"]
    for name, entry in entries.items():
        facts = [_prose(entry["description"])]
        facts += [f"One of {', '.join(f'`{each}`' for each in entry['choices'])}."] if "choices" in entry else []
        facts += [f"Default: `{str(entry['default']).lower()}`."] if entry.get("default") not in (None, {}, []) else []
        facts += ["Required."] if entry.get("required") and "Required" not in facts[0] else []
        lines.append(f"| `{name}` | {entry.get('type', 'str')} | {' '.join(facts)} |")
    return "\n".join(lines) + "\n" if entries else ""


def _variables():
    found = {}
    for role in sorted(ROLES, key=lambda role: role not in _GROUPS):
        for entry in entry_points(role).values():
            found = {
                **found,
                **{name: option for name, option in entry.get("options", {}).items() if name not in found},
            }
    for prefix, title in _GROUPS.items():
        yield f"### {title}\n"
        yield _table("Variable", {name: option for name, option in found.items() if name.startswith(f"{prefix}_")})


def _roles():
    rows = (
        f"| `{role}` | `{name}` | {_prose(entry['short_description'])} |"
        for role in ROLES
        for name, entry in entry_points(role).items()
    )
    return "\n".join(["| Role | `tasks_from` | Does |", "|---|---|---|", *rows]) + "\n"


def _module(path):
    blocks = _blocks(path)
    documentation, options = blocks["DOCUMENTATION"], {}
    for fragment in documentation.get("extends_documentation_fragment", []):
        options |= {} if fragment == "agentinfra.kube.cluster" else _fragment_options(fragment)
    yield f"### `{path.stem}`\n"
    yield f"{documentation['short_description']}. {_prose(documentation['description'])}\n"
    yield _table("Option", {**documentation.get("options", {}), **options})
    yield _table("Result", blocks.get("RETURN") or {})


def page():
    parts = [_INTRODUCTION, "## Variables\n", *_variables(), "## Roles\n", _roles(), "## Modules\n"]
    parts.append(
        "Those that reach a cluster are in the action group `agentinfra.kube.kube`, and take these options too.\n"
    )
    parts.append(_table("Connection option", _fragment_options("cluster")))
    return "\n".join(filter(None, [*parts, *(part for path in MODULES for part in _module(path))]))


if __name__ == "__main__":
    PAGE.write_text(page())
