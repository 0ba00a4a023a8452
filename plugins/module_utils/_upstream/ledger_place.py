"""Where the registration ledger is, and its rows. Registration keeps it, and Substrate's backup saves it."""

from __future__ import annotations

import json
from collections.abc import Mapping

from .._kube.apply.reconciler import Home
from .._kube.objects import DOMAIN, Object, Ref

LEDGER = Ref("v1", "ConfigMap", "ledger", "agentinfra-registration")
HOME = Home(LEDGER, "registration")
LABELS = {f"{DOMAIN}/ledger": "true"}
FORMAT = "1"
KEY = "ledger.json"
# The ID of a backup whose restore is unfinished. It is here too, since an owner may not read Substrate's record.
RESTORING = f"{DOMAIN}/restoring"


def rows_of(data: Mapping[str, str]) -> dict[tuple[str, str, str], Object]:
    """By kind, atespace and name."""
    return {(row["kind"], row["atespace"], row["name"]): row for row in json.loads(data[KEY])}
