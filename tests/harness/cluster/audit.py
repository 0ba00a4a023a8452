"""What the user "tester" asked of the API server, by the server's own audit log."""

import json
import uuid
from urllib.parse import parse_qs, urlsplit

from .processes import wait_for

AUDITED_USER = "tester"
BARRIER_USER = "audit-barrier"
POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [
        # A delete can ask for a dry run in its body.
        {"level": "Request", "users": [AUDITED_USER], "verbs": ["delete", "deletecollection"]},
        {"level": "Metadata", "users": [AUDITED_USER, BARRIER_USER]},
        {"level": "None"},
    ],
}
_WRITING_VERBS = {"create", "update", "patch", "delete", "deletecollection"}
_UNSTORED_GROUPS = {"authorization.k8s.io", "authentication.k8s.io"}
_UNSTORED_SUBRESOURCES = {"token", "exec", "attach", "portforward"}


class Audit:
    def __init__(self, log, get):
        self._log = log
        self._get = get
        self._offset = 0
        self._events = {}

    def mark(self):
        """Return the present position, to give as `since` later."""
        return len(self.requests())

    def requests(self, since=0):
        """Return one audit event for each request, refused ones included."""
        # The server logs a request after answering it. Once a later one is logged, so are those already answered.
        barrier = f"/version?barrier={uuid.uuid4()}"
        self._get(barrier, BARRIER_USER)
        wait_for("the audit log", lambda: barrier in self._read_on(), interval=0.01)
        return list(self._events.values())[since:]

    def writes(self, since=0):
        """Return the requests that asked the server to store or remove something."""
        return [event for event in self.requests(since) if _is_write(event)]

    def _read_on(self):
        """Take in the log's new lines, and return the addresses that they name."""
        addresses = []
        with self._log.open("rb") as log:
            log.seek(self._offset)
            for line in log:
                if not line.endswith(b"\n"):
                    break
                self._offset += len(line)
                event = json.loads(line)
                addresses.append(event["requestURI"])
                if event["user"].get("username") == AUDITED_USER:
                    # A stream is logged twice: when it starts and when it ends.
                    self._events.setdefault(event["auditID"], event)
        return addresses


def _is_write(event):
    target = event.get("objectRef", {})
    return (
        event["verb"] in _WRITING_VERBS
        and "dryRun" not in parse_qs(urlsplit(event["requestURI"]).query)
        and not event.get("requestObject", {}).get("dryRun")
        and target.get("apiGroup") not in _UNSTORED_GROUPS
        and target.get("subresource") not in _UNSTORED_SUBRESOURCES
    )
