"""The Kubernetes API, as Substrate's doubles use it. They look several times a second, so a look must cost little."""

import contextlib
import http.client
import json
import os
import ssl
import threading
from pathlib import Path
from urllib.parse import urlencode, urlsplit

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
# Rights are checked only when a watch starts, so this is how long a double can miss that it has lost them.
_WATCH_SECONDS = 10


class Kubernetes:
    """By default it acts as the pod's own account."""

    def __init__(self, server=None, ca_file=None, token_file=None):
        server = server or "https://{KUBERNETES_SERVICE_HOST}:{KUBERNETES_SERVICE_PORT}".format_map(os.environ)
        self._address, self._token_file = urlsplit(server).netloc, Path(token_file or ACCOUNT / "token")
        self._tls = ssl.create_default_context(cafile=ca_file or ACCOUNT / "ca.crt")
        self._current_lists = {}

    def call(self, path, method="GET", body=None, content_type="application/json"):
        with self._ask(method, path, body and json.dumps(body), content_type) as reply:
            content = reply.read()
        if reply.status >= 300:
            said = json.loads(content)["message"] if content.startswith(b"{") else content[:400]
            raise OSError(f"{path}: {reply.status} {said}")
        return json.loads(content)

    def apply(self, path, body, manager):
        return self.call(f"{path}?fieldManager={manager}&force=true", "PATCH", body, "application/apply-patch+yaml")

    def watched(self, path, **selectors):
        """The items of a list. It is read again only once a watch has seen a change, or has ended."""
        address = f"{path}?{urlencode(selectors)}"
        if (listed := self._current_lists.get(address)) is None:
            listed = self._current_lists[address] = self.call(address)
            version = listed["metadata"]["resourceVersion"]
            threading.Thread(target=self._forget_on_change, args=(address, version), daemon=True).start()
        return listed["items"]

    def _forget_on_change(self, address, version):
        watch = f"{address}&watch=1&resourceVersion={version}&timeoutSeconds={_WATCH_SECONDS}"
        with contextlib.suppress(OSError), self._ask("GET", watch, patience=2 * _WATCH_SECONDS) as events:
            events.read(1)
        del self._current_lists[address]

    @contextlib.contextmanager
    def _ask(self, method, path, body=None, content_type="application/json", patience=9):
        headers = {"Authorization": f"Bearer {self._token_file.read_text()}", "Content-Type": content_type}
        connection = http.client.HTTPSConnection(self._address, context=self._tls, timeout=patience)
        try:
            connection.request(method, path, body, headers)
            yield connection.getresponse()
        except (OSError, http.client.HTTPException) as error:
            raise OSError(f"{path}: {error}") from None
        finally:
            connection.close()
