"""What the double asks of Kubernetes: whether a token is good, and which worker pods there are."""

import base64
import json
import time

from rpc_server import Refusal

AUDIENCE = "api.ate-system.svc"
_POOL_LABEL = "ate.dev/worker-pool"


class TokenCheck:
    """Like upstream, it takes any account's token with the right audience, and goes on after the account is deleted."""

    def __init__(self, kubernetes, issuer):
        self._kubernetes, self.issuer = kubernetes, issuer
        self._accepted = set()
        self.longest_lifetime = 0

    def __call__(self, metadata):
        scheme, _, token = metadata.get("authorization", "").partition(" ")
        if scheme != "Bearer" or not token:
            raise Refusal("UNAUTHENTICATED", "missing bearer token")
        if token in self._accepted or self._review(token):
            self._accepted.add(token)
            claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
            self.longest_lifetime = max(self.longest_lifetime, claims["exp"] - claims["iat"])
            if claims["iss"] == self.issuer and claims["exp"] > time.time():
                return
        raise Refusal("UNAUTHENTICATED", "invalid bearer token")

    def _review(self, token):
        review = {"spec": {"token": token, "audiences": [AUDIENCE]}}
        try:
            status = self._kubernetes.call("/apis/authentication.k8s.io/v1/tokenreviews", "POST", review)["status"]
        except OSError as error:
            raise Refusal("UNAVAILABLE", f"the double cannot review tokens: {error}") from None
        return status.get("authenticated") and AUDIENCE in status.get("audiences", [])


def follow_pods(kubernetes, world):
    """A Ready pod with an existing pool's label is a worker, as yet with no capacity. It drains when it is deleted."""
    listed = kubernetes.watched("/apis/ate.dev/v1alpha1/workerpools")
    pools = {(pool["metadata"]["namespace"], pool["metadata"]["name"]): pool for pool in listed}
    pods = {pod["metadata"]["uid"]: pod for pod in kubernetes.watched("/api/v1/pods", labelSelector=_POOL_LABEL)}
    known = {worker["metadata"]["name"]: worker for worker in world.store.list("worker")}
    for name in known.keys() - pods.keys():
        world.remove_worker(name)
    for uid, pod in pods.items():
        metadata = pod["metadata"]
        pool = pools.get((metadata["namespace"], metadata["labels"][_POOL_LABEL]))
        conditions = {entry["type"]: entry["status"] for entry in pod["status"].get("conditions", [])}
        if uid not in known and pool and pod["status"].get("podIP") and conditions.get("Ready") == "True":
            known[uid] = world.add_worker(
                uid,
                pod["spec"]["nodeName"],
                pool["metadata"]["name"],
                metadata["namespace"],
                pool["metadata"].get("labels"),
                capacity=0,
                worker_pod=metadata["name"],
                ip=pod["status"]["podIP"],
                sandbox_class=pool["spec"].get("sandboxClass", "gvisor"),
            )
        if uid in known and metadata.get("deletionTimestamp"):
            world.drain(known[uid])
