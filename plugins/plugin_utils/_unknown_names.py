"""Finds the names in a play that look like our variables and are not."""

from __future__ import annotations

import difflib
from collections.abc import Collection

from ..module_utils._core.variables import OUTPUTS, VARIABLES

PREFIXES = ("agentinfra_", "jr2_", "substrate_", "registration_")
# With one of these misspelt, a run would go to whichever cluster is the default.
CHOOSE_THE_CLUSTER = ("agentinfra_kubeconfig", "agentinfra_context", "agentinfra_cluster_uid", "agentinfra_hosts")


def unknown_names(names: Collection[str]) -> dict[str, str]:
    """From each such name to the variable that it nearly is, or to ""."""
    others = [name for name in names if name not in VARIABLES and name not in OUTPUTS]
    found = {name: _nearest(name) for name in others if name.startswith(PREFIXES)}
    # The slip can be in the prefix too. A longer name, such as `vault_agentinfra_context`, is the user's own.
    for meant in CHOOSE_THE_CLUSTER:
        spellings = {name.lower(): name for name in others if name not in found and meant not in name}
        found |= {spellings[close]: meant for close in difflib.get_close_matches(meant, spellings, cutoff=0.9)}
    return dict(sorted(found.items()))


def _nearest(name: str) -> str:
    """Names are compared without their prefix, which would make any two short ones look alike."""
    prefix = name[: name.index("_") + 1]
    siblings = {_ending(known): known for known in VARIABLES if known.startswith(prefix)}
    if close := difflib.get_close_matches(_ending(name), siblings, n=1, cutoff=0.75):
        return siblings[close[0]]
    # A play's own `hosts:` can well come from a `jr2_hosts`.
    shared = (known for known in VARIABLES if known.startswith("agentinfra_") and known != "agentinfra_hosts")
    return next((known for known in shared if _ending(known) == _ending(name)), "")


def _ending(name: str) -> str:
    return name.partition("_")[2].lower().replace("_", "")
