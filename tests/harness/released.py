"""What earlier releases stored, and the names that they made public."""

import importlib
import json
import re
from pathlib import Path

import yaml

RELEASED = Path(__file__).parents[1] / "released"


def config_map(name):
    return json.loads((RELEASED / "format-1" / f"{name}.json").read_text())


def released_names():
    """`{(place, name)}`"""
    groups = yaml.safe_load((RELEASED / "names.yml").read_text())
    return {(place, name) for group in groups for place in group["in"] for name in group["names"]}


def public_names(root):
    """The same of the checkout at `root`, whose collection must be the one that Python imports."""
    places = {
        "playbooks": [path.stem for path in root.glob("playbooks/*.yml")],
        "checkout playbooks": [path.stem for path in root.glob("*.yml") if "import_playbook" in path.read_text()],
    }
    for name, members in yaml.safe_load((root / "meta/runtime.yml").read_text())["action_groups"].items():
        places[f"{name} group"] = [member for member in members if isinstance(member, str)]
    for role in root.glob("roles/*/"):
        specs = yaml.safe_load((role / "meta/argument_specs.yml").read_text())["argument_specs"]
        tasks = {path.stem: path.read_text() for path in role.glob("tasks/*.yml")}
        places[f"{role.name} tasks_from"] = specs.keys() & tasks.keys()
        places[f"{role.name} variables"] = [name for spec in specs.values() for name in _options(spec.get("options"))]
        places[f"{role.name} registers"] = re.findall(r"^ +register: (\w+)", "\n".join(tasks.values()), re.MULTILINE)
    for path in root.glob("plugins/modules/[a-z]*.py"):
        module = importlib.import_module(f"ansible_collections.agentinfra.kube.plugins.modules.{path.stem}")
        places[f"{path.stem} options"] = _options(module.OPERATION.argument_spec)
        places[f"{path.stem} results"] = yaml.safe_load(getattr(module, "RETURN", "")) or {}
    return {(place, name) for place, names in places.items() for name in names}


def _options(spec, prefix=""):
    """A nested option is `outer.inner`, a choice is `name=value`, and an alias is a name like any other."""
    for name, option in (spec or {}).items():
        yield from (prefix + each for each in (name, *option.get("aliases", [])))
        yield from (f"{prefix}{name}={choice}" for choice in option.get("choices", []))
        yield from _options(option.get("options"), f"{prefix}{name}.")
