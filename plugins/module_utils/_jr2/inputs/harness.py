"""Reads `jr2_harness`."""

from __future__ import annotations

from ..._core.inputs import Input
from ..._kube.objects import Object
from .hosts import BadHost, parse_url
from .settings import Harness, Variable
from .shapes import data_key, exactly_one, object_name, present

_LIMITS = ("contextWindow", "maxTokens")
_VALUE_SOURCES = {
    "secretKeyRef": ("name", "key", "optional"),
    "configMapKeyRef": ("name", "key", "optional"),
    "fieldRef": ("fieldPath", "apiVersion"),
    "resourceFieldRef": ("resource", "containerName", "divisor"),
}


def read_harness(source: Input) -> Harness:
    if "heldSecrets" in source:
        source["heldSecrets"].complain("moved to jr2_secrets after jr2 0.3.0")
    source.fields("provider", "catalog", "env", "envFrom", "heldSecrets", "caBundle")
    if "caBundle" in source:
        source["caBundle"].complain("is a path that only jr2 reads; give the PEM text as jr2_ca_bundle")
    provider = source["provider"]
    catalog = {
        name: {"baseUrl": _url(entry.fields("baseUrl")["baseUrl"])} for name, entry in source["catalog"].entries()
    }
    variables: dict[str, Variable] = {}
    for item in source["env"].items():
        variable = _variable(item)
        if variables.setdefault(variable.name, variable) is not variable:
            item["name"].complain(f"{variable.name} is listed twice")
    return Harness(
        path=source.path,
        provider=_provider(provider) if provider.given else {},
        api_key=provider["apiKey"].secret() if "apiKey" in provider else "",
        catalog=catalog if source["catalog"].given else None,
        env=tuple(variables.values()),
        env_from=tuple(_env_source(item) for item in source["envFrom"].items()),
    )


def _provider(source: Input) -> Object:
    source.fields("id", "api", "baseUrl", "apiKey", "models", *_LIMITS)
    models = {name: _limits(model.fields(*_LIMITS)) for name, model in source["models"].entries()}
    return present(
        id=source["id"].text(required=True),
        api=source["api"].choice(("openai-completions",), required=True),
        baseUrl=_url(source["baseUrl"]),
        **{key: source[key].integer(minimum=1) for key in _LIMITS},
        models=models if source["models"].given else None,
    )


def _limits(source: Input) -> Object:
    """In the user's order, since jr2 copies them as they are."""
    return present(**{key: value.integer(minimum=1) for key, value in source.entries() if key in _LIMITS})


def _url(source: Input) -> str:
    if url := source.text(required=True):
        try:
            parse_url(url, strict=False)
        except BadHost as error:
            source.complain(str(error))
    return url


def _variable(source: Input) -> Variable:
    name = data_key(source.fields("name", "value", "valueFrom")["name"])
    if source["value"].value == "" and not source["valueFrom"].given:
        return Variable(source.path, name, "")
    if exactly_one(source, "value", "valueFrom") != "valueFrom":
        return Variable(source.path, name, source["value"].text())
    holder = source["valueFrom"].fields(*_VALUE_SOURCES)
    kind = exactly_one(holder, *_VALUE_SOURCES)
    return Variable(source.path, name, value_from={kind: _selector(holder[kind], _VALUE_SOURCES.get(kind, ()))})


def _env_source(source: Input) -> Object:
    kind = exactly_one(source.fields("prefix", "secretRef", "configMapRef"), "secretRef", "configMapRef")
    return present(
        prefix=source["prefix"].text(), **({kind: _selector(source[kind], ("name", "optional"))} if kind else {})
    )


def _selector(source: Input, keys: tuple[str, ...]) -> Object:
    source.fields(*keys)
    values: Object = {}
    for key in keys:
        if key == "optional":
            values[key] = source[key].flag() if source[key].given else None
        elif key == "name":
            values[key] = object_name(source[key], required=True)
        else:
            values[key] = source[key].text(required=key in ("key", "fieldPath", "resource"))
    return present(**values)
