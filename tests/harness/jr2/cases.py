"""The parity cases: variables, and the objects that a transcription of jr2 0.5.1's renderers gives for them."""

import json
from pathlib import Path

import yaml

from tests.harness.doubles import KIT

FOLDER = Path(__file__).with_name("parity")
CASES = ("minimal", "effects", "menu-agents", "full")
# The test cluster is older than jr2's floor, and a control plane runs no pods.
OFFLINE = {"jr2_kit_path": str(KIT), "agentinfra_wait": False, "agentinfra_skip_checks": ["kubernetes_version"]}

_ANY = "<any>"
_CLOSED_MAPS = {"data", "selector", "podSelector", "matchLabels", "nodeSelector"}
_NOT_STORED = (("data", {}), ("sources", []), ("globalDefault", False))
# All that the API server adds to a pod template's spec, at any depth, besides empty maps.
_POD_DEFAULTS = {
    "apiVersion",
    "defaultMode",
    "dnsPolicy",
    "expirationSeconds",
    "failureThreshold",
    "imagePullPolicy",
    "path",
    "periodSeconds",
    "protocol",
    "restartPolicy",
    "schedulerName",
    "scheme",
    "serviceAccount",
    "successThreshold",
    "terminationGracePeriodSeconds",
    "terminationMessagePath",
    "terminationMessagePolicy",
    "timeoutSeconds",
}


def case_variables(case):
    return {**yaml.safe_load((FOLDER / case / "vars.yml").read_text()), **OFFLINE}


def case_objects(case, file, namespace=None):
    """With `namespace`, the case is moved there."""
    text = (FOLDER / case / f"{file}.json").read_text()
    if namespace:
        text = text.replace(f'"parity-{case}"', f'"{namespace}"')
        text = text.replace(f"parity-{case}.svc", f"{namespace}.svc").replace(f"/parity-{case}/", f"/{namespace}/")
    return json.loads(text)["items"]


def mismatches(expected, actual, path="", added=None):
    """Where `actual` departs from `expected`. `added` names the keys that the server may add there, or None for any."""
    if expected == _ANY:
        return [] if actual else [f"{path} is empty"]
    if path.endswith("/envoy.json") and isinstance(expected, str):
        return mismatches(json.loads(expected), json.loads(actual), path, ())
    if path.endswith("/custodian.lua"):  # The first line is a comment.
        expected, actual = (text.partition("\n")[2] for text in (expected, actual))
    if isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        pairs = enumerate(zip(expected, actual, strict=True))
        return [line for index, pair in pairs for line in mismatches(*pair, f"{path}/{index}", added)]
    if isinstance(expected, dict) and isinstance(actual, dict):
        return _map_mismatches(expected, actual, path, _POD_DEFAULTS if "containers" in expected else added)
    return [] if (type(expected), expected) == (type(actual), actual) else [f"{path}: {actual!r} != {expected!r}"]


def _map_mismatches(expected, actual, path, added):
    lines = []
    for key, value in expected.items():
        if actual.get(key) is not None:
            is_closed = key in _CLOSED_MAPS or f"{path}/{key}" == "/spec/template/metadata"
            lines += mismatches(value, actual[key], f"{path}/{key}", () if is_closed else added)
        elif (key, value) not in _NOT_STORED:
            lines.append(f"{path}/{key} is missing")
    if added is not None:
        extra = (key for key in actual if key not in expected and key not in added)
        lines += [f"{path}/{key} is not expected" for key in extra if not (added and actual[key] == {})]
    return lines
