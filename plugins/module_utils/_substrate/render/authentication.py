"""Tells the API server whose tokens to accept."""

from __future__ import annotations

import yaml

from ..._kube.objects import Ref, skeleton
from ..names import NAMESPACE
from .manifests import Item

IN_CLUSTER_ISSUER = "https://kubernetes.default.svc"
_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"


def authentication(issuer: str) -> Item:
    provider = {"name": "kubernetes", "issuer": issuer, "audiences": [f"api.{NAMESPACE}.svc"]}
    # Any other issuer is public, and must not be sent the pod's own token.
    if issuer in (IN_CLUSTER_ISSUER, f"{IN_CLUSTER_ISSUER}.cluster.local"):
        provider |= {"certificateAuthorityFile": f"{_ACCOUNT}/ca.crt", "discoveryTokenFile": f"{_ACCOUNT}/token"}
    text = yaml.safe_dump({"actorIdentityJWTProvider": "kubernetes", "jwtProviders": [provider]}, sort_keys=False)
    body = skeleton(Ref("v1", "ConfigMap", "ate-api-authentication", NAMESPACE))
    return Item("settings", {**body, "data": {"authentication.yaml": text}})
