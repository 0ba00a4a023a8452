"""`substrate_jwt_providers`, held to the rules by which the API server would refuse to start."""

from __future__ import annotations

from ..._core.inputs import Input
from ..._kube.objects import Object
from ..names import OWN_PROVIDER

_ISSUER = r"https://[^\s/?#@]+(/[^\s?#]*)?"
_FILES = ("certificateAuthorityFile", "discoveryTokenFile")
_OWN_TOKEN = "/run/secrets/kubernetes.io/serviceaccount/token"
_DISCOVERY = "/.well-known/openid-configuration"


def read_providers(source: Input) -> tuple[Object, ...]:
    providers: list[Object] = []
    for item in source.items():
        provider = _provider(item)
        for key in ("name", "issuer"):
            if provider[key] and any(provider[key] == earlier[key] for earlier in providers):
                item[key].complain("is that of an earlier provider")
        providers.append(provider)
    return tuple(providers)


def _provider(item: Input) -> Object:
    item.fields("name", "issuer", "audiences", *_FILES)
    provider: Object = {
        "name": item["name"].text(required=True),
        "issuer": item["issuer"].matching(_ISSUER, "an https:// URL with no login, query or fragment", required=True),
        "audiences": [audience.text(required=True) for audience in item["audiences"].words()],
        **{key: path for key in _FILES if (path := item[key].matching("/.*", "a path in the API server's pod"))},
    }
    if provider["name"] == OWN_PROVIDER:
        item["name"].complain("is that of the cluster's own provider, which is always there; list only the others")
    if provider["issuer"].endswith(_DISCOVERY):
        item["issuer"].complain(f"must be what its tokens have as iss; leave out {_DISCOVERY}")
    if not provider["audiences"]:
        item["audiences"].complain("needs at least one audience")
    if provider.get("discoveryTokenFile", "").endswith(_OWN_TOKEN):
        item["discoveryTokenFile"].caution("sends that issuer the API server's own token, and so its rights")
    return provider
