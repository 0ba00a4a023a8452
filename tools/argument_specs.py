"""The roles' entry points, and the text of their argument specs, whose options come from the table of variables."""

import re
import textwrap
from pathlib import Path
from typing import NamedTuple

from ansible_collections.agentinfra.kube.plugins.module_utils._core.variables import (
    JR2_CONFIG,
    VARIABLES,
    Option,
    Variable,
    Verb,
    names_read_by,
)

from tests.harness.playbooks import ROOT

_HEADER = """---
# Written by `make docs` from plugins/module_utils/_core/variables.py and tools/argument_specs.py. Do not edit it.
# Only text has a strict type. Ansible's other types refuse forms that the modules take, such as "" for unset.
argument_specs:"""
_FORMS = {
    "flag": "It is true or false.",
    "number": "It is a whole number.",
    "words": "It is a list, which can also be written `a,b`.",
    "list": "It is a list.",
    "map": "It is a map.",
}


class EntryPoint(NamedTuple):
    verb: Verb
    title: str
    description: str
    # What the action resolves only when it needs it.
    on_demand: tuple[str, ...] = ()
    added: str = ""


def _layer(title: str, description: str) -> dict[str, EntryPoint]:
    same = "It takes the same variables as the role `agentinfra.kube.jr2`."
    return {"main": EntryPoint("jr2 converge", title, f"{description} {same}")}


def _outcome(name: str) -> str:
    return f"The outcome is registered as `{name}`."


# Validation resolves every option, so `jr2_env` as one would make these entry points need the vault.
_MAY_READ_ENV = "To find the Instance's name in its config, it also reads what it can of `jr2_env`."

ENTRY_POINTS = {
    "jr2": {
        "main": EntryPoint(
            "jr2 converge",
            "Converge a jr2 Instance",
            "Plans every layer, refuses early, converges the layers that differ in order, and then prunes. "
            + _outcome("jr2_result"),
        ),
        "status": EntryPoint(
            "jr2 status",
            "Report on a jr2 Instance",
            f"Writes nothing and needs no secret. {_MAY_READ_ENV} {_outcome('jr2_status')}",
            JR2_CONFIG,
        ),
        "teardown": EntryPoint(
            "jr2 teardown",
            "Remove a jr2 Instance, or the operator",
            f"Keeps data and keys unless told to purge. {_MAY_READ_ENV} {_outcome('jr2_teardown_result')}",
            JR2_CONFIG,
        ),
        "restore": EntryPoint(
            "jr2 restore",
            "Restore a jr2 Instance from a backup",
            f"Puts the keys and the volumes back, and starts nothing. {_MAY_READ_ENV} {_outcome('jr2_restore_result')}",
            JR2_CONFIG,
            added="0.2.0",
        ),
        "pack": EntryPoint(
            "jr2 pack",
            "Pack an Instance folder",
            "Builds the Sandbox images, and writes the Assembly, the Kit and a variables file. "
            + _outcome("jr2_pack_result"),
        ),
        "kit_push": EntryPoint(
            "jr2 kit_push",
            "Mirror jr2's images",
            f"Copies the four images with skopeo. {_outcome('jr2_kit_push_result')}",
        ),
    },
    "priority_classes": _layer(
        "Converge jr2's two PriorityClasses",
        "Makes `jr2-control` and `jr2-sandbox`, unless `jr2_priority_classes` names a class of your own for that tier. "
        "All Instances share them.",
    ),
    "provider_preflight": _layer(
        "Check an Instance's model keys from inside the cluster",
        "Makes one real call for each model from a short-lived pod, if keys, models or providers have changed since "
        "the check last passed. It also sweeps what a killed check left behind.",
    ),
    "operator": _layer(
        "Converge jr2's operator",
        "Applies the Kit's manifest with this Instance's image and class. A newer operator is left alone.",
    ),
    "held_pki": _layer(
        "Converge an Instance's held CA, leaves and trust bundles",
        "Keeps the CA and one leaf for each bound host while they fit, and renews them when they do not.",
    ),
    "orchestrator": _layer(
        "Converge an Instance's Orchestrator",
        "Converges the Orchestrator with its state, rights, configuration, held values, git Secrets and "
        "NetworkPolicies, and the repo cache.",
    ),
    "instance_harness": _layer(
        "Converge an Instance's Harness and its Custodian",
        "Converges the StatefulSet that runs the Agents which have no Workspace. With `jr2_menu_models: []` it is "
        "removed, with its conversations. If the Workflows merely stop needing it, its claim is kept.",
    ),
    "effector": _layer(
        "Converge an Instance's Effector",
        "Converges the Deployment that carries out `http` and `dispatch` Effects. With `jr2_effects: []` it is "
        "removed.",
    ),
    "assembly": _layer(
        "Converge an Instance's Assembly",
        "Publishes `jr2_instance_path` or `jr2_assembly` to the running Orchestrator, unless it is already current.",
    ),
    "substrate": {
        "main": EntryPoint("substrate converge", "Install or repair Agent Substrate", _outcome("substrate_result")),
        "status": EntryPoint("substrate status", "Judge Substrate's components", _outcome("substrate_status")),
        "upgrade": EntryPoint("substrate upgrade", "Upgrade Substrate node by node", _outcome("substrate_move")),
        "rollback": EntryPoint("substrate rollback", "Undo an upgrade of Substrate", _outcome("substrate_move")),
        "restore": EntryPoint(
            "substrate restore", "Restore Substrate from a backup", _outcome("substrate_restore_result"), added="0.2.0"
        ),
        "teardown": EntryPoint(
            "substrate teardown", "Remove Substrate and keep its data", _outcome("substrate_teardown_result")
        ),
    },
    "backup": {
        "main": EntryPoint(
            "backup",
            "Back up a jr2 Instance and Substrate",
            f"Writes one encrypted archive. {_MAY_READ_ENV} {_outcome('agentinfra_backup_result')}",
            JR2_CONFIG,
            added="0.2.0",
        ),
    },
    "registration": {
        "main": EntryPoint(
            "registration converge",
            "Register ActorTemplates and AX records",
            "Plans both servers, refuses early, writes what differs, removes what a list no longer has, and waits. "
            "With `substrate_install`, Substrate need not be up yet in check mode or with waits off. "
            + _outcome("registration_result"),
        ),
        "check": EntryPoint(
            "registration converge",
            "Check the documents to register",
            "Verifies the libraries, the sources and the documents. It needs no cluster.",
        ),
        "status": EntryPoint(
            "registration status", "Report on the registered records", f"Reads only. {_outcome('registration_status')}"
        ),
        "teardown": EntryPoint(
            "registration teardown",
            "Remove the registered records",
            f"Deletes what the rules allow. {_outcome('registration_teardown_result')}",
        ),
    },
}


def describe(entry: Variable | Option, *facts: str) -> str:
    """The meaning first and the default last, in Markdown."""
    sentences = [entry.meaning, *facts]
    if isinstance(entry, Option) and entry.keys:
        sentences.append(f"{'Each takes' if entry.type == 'list' else 'It takes'} {_listing(entry.keys, 'and')}.")
    if entry.choices:
        sentences.append(f"{'Each' if entry.type == 'words' else 'It'} must be {_listing(entry.choices, 'or')}.")
    if entry.default:
        sentences.append(f"Default: {entry.default}.")
    return " ".join(sentences)


def path(role: str) -> Path:
    return ROOT / "roles" / role / "meta" / "argument_specs.yml"


def text(role: str) -> str:
    lines = [_HEADER]
    for name, entry in ENTRY_POINTS[role].items():
        lines += [f"  {name}:", f"    short_description: {entry.title}", *_description(entry.description, 4)]
        lines += [*_version_added(entry.added, 4), "    options:"]
        for variable in dict.fromkeys((*names_read_by(entry.verb), *entry.on_demand)):
            lines += _option(variable)
    return "\n".join(lines) + "\n"


def _option(name: str) -> list[str]:
    """With no `no_log`, which makes newer Ansible mask every word of a value in all later output.

    None is needed: these types refuse nothing, so no message of the validation can quote a value.
    """
    variable = VARIABLES[name]
    facts = [_FORMS[variable.type]] if variable.type in _FORMS else []
    keys = tuple(dict.fromkeys(option.path.removeprefix("*.").partition(".")[0] for option in variable.options))
    if keys:
        has_entries = variable.type != "map" or variable.options[0].path.startswith("*")
        facts.append(f"{'Each entry' if has_entries else 'It'} can have {_listing(keys, 'and')}.")
    kind = "str" if variable.type == "text" else "raw"
    description = _description(describe(variable, *facts), 8)
    return [f"      {name}:", *description, f"        type: {kind}", *_version_added(variable.added, 8)]


def _version_added(version: str, indent: int) -> list[str]:
    return [f"{' ' * indent}version_added: {version}"] if version else []


def _description(markdown: str, indent: int) -> list[str]:
    marked_up = re.sub("`([^`]*)`", r"C(\1)", markdown)
    lines = textwrap.wrap(marked_up, 118 - indent, break_on_hyphens=False, break_long_words=False)
    return [f"{' ' * indent}description: >-", *(f"{' ' * indent}  {line}" for line in lines)]


def _listing(words: tuple[str, ...], conjunction: str) -> str:
    *first, last = (f"`{word}`" for word in words)
    return f"{', '.join(first)} {conjunction} {last}" if first else last
