"""Ends a run after a request, by letting nothing more of it reach Kubernetes or Substrate.

A kill after a read leaves what a kill after the write before it leaves. So a verb is run again and again, and each run
ends at the first write that no earlier one has made.
"""

import contextlib
import itertools
import json
import os
import re
from unittest import mock

from ansible_collections.agentinfra.kube.plugins.module_utils._kube.client.http import Client
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.stored.release import unpack
from ansible_collections.agentinfra.kube.plugins.module_utils._upstream.channel import Channel
from ansible_collections.agentinfra.kube.plugins.module_utils._upstream.substrate_records import NO_WORKER

# `KILL_EVERY=1` kills after every write, where a test passes over some to save time.
EVERY = int(os.environ.get("KILL_EVERY", 0))
_MOST_RUNS = 150


class Killed(BaseException):
    pass


def killed_until_done(verb, every=1, between=lambda: None):
    """Returns the result of the run that finished, and the write after which each of the others was killed."""
    killer = _Killer(EVERY or every)
    with (
        mock.patch.object(Client, "_send", killer.around(Client._send, _kubernetes_write)),
        mock.patch.object(Channel, "call", killer.around(Channel.call, _substrate_write)),
    ):
        for _ in range(_MOST_RUNS):
            with contextlib.suppress(Killed):
                result = verb()
            if not killer.dead:
                return result, killer.kills
            killer.dead = False
            between()
    raise AssertionError(f"it never finishes, and last wrote {killer.kills[-3:]}")


class _Killer:
    def __init__(self, every):
        self.dead, self.kills = False, []
        self._every, self._seen, self._count = every, set(), itertools.count(1)

    def around(self, send, write_of):
        def request(client, *arguments):
            # The engine's own tests wait for a dead run's lock to lapse.
            if "/leases" in str(arguments[:3]):
                return send(client, *arguments)
            if self.dead:
                raise Killed
            reply, write = send(client, *arguments), write_of(*arguments)
            if write and write not in self._seen:
                self._seen.add(write)
                if next(self._count) % self._every == 0 and not self.dead:
                    self.dead = True
                    self.kills.append(write[0])
                    raise Killed
            return reply

        return request


def _kubernetes_write(_pool, method, url, body, _headers):
    path = url.partition("?")[0]
    if method == "GET" or "dryRun" in url or path.endswith(("reviews", "/token")):
        return None
    # Each run has pods of its own for the asset check.
    if re.search(r"/ate-system/pods(/.*asset.*)?$", path):
        return (f"{method} an asset check",)
    content = json.loads(body or "{}")
    if path.endswith("/agentinfra.substrate") and "data" not in content:
        return None  # Who made the change. It is a run's last write, so a kill after it leaves nothing undone.
    if path.endswith("/agentinfra.substrate"):  # Until there are keys, each run renders other digests.
        content = json.loads(content["data"]["inventory.json"])
        content["notes"]["releases"] = sorted(unpack(content["notes"]["releases"])["migrations"])
    if isinstance(content, dict):
        content.get("metadata", {}).pop("resourceVersion", None)
    return f"{method} {path}", json.dumps(content, sort_keys=True) if method != "DELETE" else ""


def _substrate_write(path, request, *_):
    return None if re.search("/(Get|List)", path) or NO_WORKER.encode() in request else (path, request)
