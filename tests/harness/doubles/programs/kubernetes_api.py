"""Start-up checks against the API server, made with the pod's own ServiceAccount."""

import http.client
import json
import time

import startup

ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
# A binding, a CRD or a node's Service rules can lag a little behind the pod.
PATIENCE_SECONDS = 10


class Api:
    def __init__(self, ca_file=f"{ACCOUNT}/ca.crt"):
        self._address = startup.variable("KUBERNETES_SERVICE_HOST"), int(startup.variable("KUBERNETES_SERVICE_PORT"))
        self._token = startup.read(f"{ACCOUNT}/token").decode()
        self._tls = startup.trust(ca_file)
        self.namespace = startup.read(f"{ACCOUNT}/namespace").decode()

    def require_list(self, path):
        self._insist(f"cannot list {path}", "GET", f"{path}?limit=1", None, lambda reply: "items" in reply)

    def require_rights(self, namespace, rights):
        """`rights` maps a resource, written as "resource[/subresource][.group]", to its verbs."""
        path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
        for name, verbs in rights.items():
            resource, _, group = name.partition(".")
            resource, _, subresource = resource.partition("/")
            target = {"namespace": namespace, "group": group, "resource": resource, "subresource": subresource}
            for verb in verbs:
                review = json.dumps({"spec": {"resourceAttributes": {**target, "verb": verb}}})
                self._insist(f"the ServiceAccount may not {verb} {name}", "POST", path, review, _allowed)

    def _insist(self, complaint, method, path, body, accept):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            detail = ""
            try:
                if accept(self._call(method, path, body)):
                    return
            except (OSError, ValueError) as error:
                detail = f": {error}"
            startup.require(time.monotonic() < deadline, complaint + detail)
            time.sleep(0.25)

    def _call(self, method, path, body):
        connection = http.client.HTTPSConnection(*self._address, context=self._tls, timeout=5)
        try:
            headers = {"authorization": f"Bearer {self._token}", "content-type": "application/json"}
            connection.request(method, path, body, headers)
            return json.load(connection.getresponse())
        finally:
            connection.close()


def _allowed(review):
    return review.get("kind") == "SelfSubjectAccessReview" and review["status"]["allowed"]
