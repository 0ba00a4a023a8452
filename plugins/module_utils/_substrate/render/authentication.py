"""Tells the API server whose tokens to accept."""

from __future__ import annotations

from collections.abc import Sequence

from ..._core.libraries import may_be_missing
from ..._kube.objects import Object, Ref, dig, skeleton
from ..names import NAMESPACE, OWN_PROVIDER
from .manifests import Item

with may_be_missing():
    import yaml

IN_CLUSTER_ISSUER = "https://kubernetes.default.svc"
AUTHENTICATION = Ref("v1", "ConfigMap", "ate-api-authentication", NAMESPACE)
_FILE = "authentication.yaml"
_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"


def authentication(issuer: str, others: Sequence[Object], problems: list[str]) -> Item:
    provider = {"name": OWN_PROVIDER, "issuer": issuer, "audiences": [f"api.{NAMESPACE}.svc"]}
    # Any other issuer is public, and must not be sent the pod's own token.
    if issuer in (IN_CLUSTER_ISSUER, f"{IN_CLUSTER_ISSUER}.cluster.local"):
        provider |= {"certificateAuthorityFile": f"{_ACCOUNT}/ca.crt", "discoveryTokenFile": f"{_ACCOUNT}/token"}
    text = yaml.safe_dump({"actorIdentityJWTProvider": OWN_PROVIDER, "jwtProviders": [provider]}, sort_keys=False)
    if others:  # All in quotes, since Go takes words such as `y` and `1e3` for other things than PyYAML does.
        text += yaml.safe_dump(list(others), default_style='"', sort_keys=False)
    problems += [
        f"substrate_jwt_providers[{index}].issuer: is the cluster's own, which is always trusted; remove this entry"
        for index, other in enumerate(others)
        if other["issuer"] == issuer
    ]
    return Item("settings", {**skeleton(AUTHENTICATION), "data": {_FILE: text}})


def own_issuer(config: Object | None) -> str:
    """That of the cluster's own tokens. A patch can have put any text there."""
    try:
        parsed = yaml.safe_load(dig(config, "data", _FILE) or "")
        issuers = {provider["name"]: provider["issuer"] for provider in parsed["jwtProviders"]}
        return str(issuers.get(OWN_PROVIDER) or issuers[parsed["actorIdentityJWTProvider"]])
    except (yaml.YAMLError, KeyError, TypeError):
        return "the cluster's issuer"
