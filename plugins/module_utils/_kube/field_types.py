"""Gives the values of a built-in kind the types that their fields take, as far as a field's name tells."""

from __future__ import annotations

import re
from typing import Any

from .._core.inputs import Input
from .._core.scalars import Unquoted, meanings

# Templating gives text on ansible-core before 2.19, and so does a survey.
_INTEGERS = frozenset(
    (
        "replicas",
        "containerPort",
        "nodePort",
        "backoffLimit",
        "completions",
        "parallelism",
        "minReplicas",
        "maxReplicas",
        "activeDeadlineSeconds",
        "terminationGracePeriodSeconds",
        "runAsUser",
        "runAsGroup",
        "fsGroup",
        "port",
        "targetPort",
        "initialDelaySeconds",
        "periodSeconds",
        "timeoutSeconds",
        "failureThreshold",
    )
)
# These hold text, or a list of texts.
_TEXTS = re.compile(
    r"image|args|command|name|namespace|key|path|prefix|hosts?|hostnames?|subdomain|workingDir|mountOptions"
    r"|description|message|expression|serviceAccount|user|volumeHandle|address(es)?|api(Group|Version)s?|appProtocol"
    r"|audiences?|container|directory|driver|finalizers|groups?|handler|holderIdentity|hostnameOverride|level|names"
    r"|namespaces|nameservers|pool|provisioner|reason|repository|resources?|role|schedule|searches|server|subPathExpr"
    r"|tenant|timeZone|type|url|username|verbs?|version|volume|zone|\w+(Names?|Path|Keys?|Expression)|(volume|node|provider)ID"
)
# An add-on in Kubernetes' domain, such as the Gateway API, can mean anything by the other names.
_TEXTS_OF_ADD_ONS = ("image", "args", "command")
_TEXTS_OF_SCHEMAS = ("name", "required", "shortNames", "categories", "description", "title", "pattern")
# These do only in such a parent.
_TEXTS_IN = {
    "value": ("env", "tolerations", "taints", "httpHeaders", "sysctls", "options"),
    "values": ("matchExpressions", "matchFields", "matchLabelExpressions"),
}
_TEXT_MAPS = ("labels", "annotations", "matchLabels", "volumeAttributes")
# In some kinds these are maps of texts, and in others structures.
_SELECTORS = ("selector", "nodeSelector")
_OF_A_STRUCTURE = ("matchLabels", "matchExpressions", "nodeSelectorTerms")
# Their keys are the user's, so they say nothing of a type.
_FREE_FORM = ("data", "stringData", "binaryData", "parameters")


def takes_text(key: str, parent: str) -> bool:
    return parent in _TEXTS_IN[key] if key in _TEXTS_IN else bool(_TEXTS.fullmatch(key))


def typed(source: Input, key: str, parent: str = "") -> Any:
    """The value of the field `key`, without the fields in it that are null."""
    value = source.value
    if key in _TEXT_MAPS:
        return {} if value == [] else source.text_map()
    if isinstance(value, dict):
        if _is_map_of_texts(value, key, parent):
            return source.text_map()
        if key in _FREE_FORM:
            return meanings(value)
        return {name: typed(child, name, key) for name, child in source.entries() if child.value is not None}
    if isinstance(value, list):
        return [typed(item, key, parent) for item in source.items()]
    if isinstance(value, str):
        return int(value) if key in _INTEGERS and re.fullmatch(r"-?[0-9]{1,18}", value) else value
    return source.text() if takes_text(key, parent) else value


def typed_add_on(source: Input, key: str, parent: str = "") -> Any:
    value = source.value
    if key in (*_FREE_FORM, "options", "volumeAttributes"):
        return meanings(value)
    if isinstance(value, dict):
        if key in _TEXT_MAPS or (key in _SELECTORS and _is_map_of_texts(value, key, parent)):
            return source.text_map()
        return {name: typed_add_on(child, name, key) for name, child in source.entries() if child.value is not None}
    if isinstance(value, list):
        return [typed_add_on(item, key, parent) for item in source.items()]
    if isinstance(value, str):
        return typed(source, key) if key in _INTEGERS else value
    return source.text() if key in _TEXTS_OF_ADD_ONS or (parent, key) == ("env", "value") else value


def typed_definition(value: Any, is_text: bool = False) -> Any:
    """A CRD's spec, where `required: [x, y]` must not end in a boolean."""
    if isinstance(value, list):
        return [typed_definition(item, is_text) for item in value]
    if not isinstance(value, dict):
        return value.typed if is_text and isinstance(value, Unquoted) else meanings(value)
    samples = ("enum", "default", "example") if isinstance(value.get("type"), str) else ()
    return {
        key: meanings(item)
        if key in samples and value["type"] != "string"
        else typed_definition(item, key in samples or key in _TEXTS_OF_SCHEMAS)
        for key, item in value.items()
    }


def _is_map_of_texts(value: dict[str, Any], key: str, parent: str) -> bool:
    if key in _SELECTORS:
        return not any(name in _OF_A_STRUCTURE or isinstance(item, dict | list) for name, item in value.items())
    is_flat = not any(isinstance(item, dict | list) for item in value.values())
    return is_flat and (key, parent) in (("parameters", ""), ("binaryData", ""), ("options", "flexVolume"))
