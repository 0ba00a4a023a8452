"""What the doubles share: the Kubernetes API, by the pod's own account, and a loop that outlives its errors."""

import base64
import http.client
import json
import os
import ssl
import time
from pathlib import Path

_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
BUILD = json.loads(Path("/opt/double/build.json").read_text())


class Kubernetes:
    """One connection, kept open, since a TLS handshake for each poll would starve two cores."""

    def __init__(self):
        address = os.environ["KUBERNETES_SERVICE_HOST"], int(os.environ["KUBERNETES_SERVICE_PORT"])
        tls = ssl.create_default_context(cafile=_ACCOUNT / "ca.crt")
        self._connection = http.client.HTTPSConnection(*address, context=tls, timeout=5)

    def call(self, path, method="GET", body=None, content_type="application/json"):
        headers = {"Authorization": f"Bearer {(_ACCOUNT / 'token').read_text()}", "Content-Type": content_type}
        try:
            self._connection.request(method, path, body and json.dumps(body), headers)
            reply = self._connection.getresponse()
            content = reply.read()
        except (OSError, http.client.HTTPException) as error:
            self._connection.close()
            raise OSError(f"{path}: {error}") from None
        if reply.status >= 300:
            said = json.loads(content)["message"] if content.startswith(b"{") else content[:400]
            raise OSError(f"{path}: {reply.status} {said}")
        return json.loads(content)

    def apply(self, path, body, manager):
        return self.call(f"{path}?fieldManager={manager}&force=true", "PATCH", body, "application/apply-patch+yaml")


def own_node():
    """The pod's own token names it."""
    claims = (_ACCOUNT / "token").read_text().split(".")[1]
    return json.loads(base64.urlsafe_b64decode(claims + "=="))["kubernetes.io"]["node"]["name"]


def forever(step, seconds=0.5, errors=(OSError,)):
    while True:
        try:
            step()
        except errors as error:
            print(f"will try again: {error}", flush=True)
        time.sleep(seconds)
