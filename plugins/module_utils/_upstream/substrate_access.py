"""What Substrate's API wants of a caller: trust in its signer, and a short-lived token of `ate-client`."""

from __future__ import annotations

import base64
import contextlib
import json
import threading
import time

from .._kube.client.cluster import Cluster
from .._kube.client.http import ApiError
from .._kube.objects import Ref, dig
from .channel import Security, Unreachable

SERVER_NAME = "api.ate-system.svc"
_ACCOUNT = Ref("v1", "ServiceAccount", "ate-client", "ate-system")
_SIGNER = "servicedns.podcert.ate.dev/identity"
_LIVE = "podcert.ate.dev/canarying=live"
# The shortest that Kubernetes issues.
_LIFETIME_SECONDS = 600


def substrate_security(cluster: Cluster) -> Security:
    for version in ("v1", "v1beta1", "v1alpha1"):
        bundles = cluster.find(f"certificates.k8s.io/{version}", "ClusterTrustBundle", labels=_LIVE)
        roots = [dig(body, "spec", "trustBundle") for body in bundles if dig(body, "spec", "signerName") == _SIGNER]
        if roots:
            return Security("\n".join(roots).encode(), SERVER_NAME, _ClientToken(cluster))
    raise Unreachable(
        f"Substrate's certificate cannot be verified: no ClusterTrustBundle of the signer {_SIGNER} has the label "
        f"{_LIVE}. Is Substrate installed, and its podcertificate-controller running?"
    )


class _ClientToken:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._mutex = threading.Lock()
        self._token, self._renew_at = "", 0.0

    def token(self, refused: str = "") -> str:
        with self._mutex:
            if self._token in ("", refused) or time.monotonic() > self._renew_at:
                self._renew_at = time.monotonic() + 0.8 * _LIFETIME_SECONDS
                self._token = self._mint()
                self._cluster.client.redactor.learn(self._token)
            return self._token

    def explain_refusal(self) -> str:
        issuer = "unknown"
        with contextlib.suppress(ValueError, LookupError):
            issuer = json.loads(base64.urlsafe_b64decode(self._token.split(".")[1] + "=="))["iss"]
        return (
            f"The token has the issuer {issuer} and the audience {SERVER_NAME}. "
            "The ConfigMap ate-system/ate-api-authentication must name both exactly."
        )

    def _mint(self) -> str:
        request = {"spec": {"audiences": [SERVER_NAME], "expirationSeconds": _LIFETIME_SECONDS}}
        try:
            reply = self._cluster.client.request("POST", f"{self._cluster.path(_ACCOUNT)}/token", body=request)
        except ApiError as error:
            if error.status != 404:
                raise
            raise Unreachable(
                f"No token can be made for Substrate: the cluster has no {_ACCOUNT}. Substrate's install makes it."
            ) from None
        return str(json.loads(reply)["status"]["token"])
