"""A test's hold on a running gRPC double."""

import contextlib
import functools
import json
import os
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

PROGRAM = Path(__file__).with_name("program")
_READS = ("Get", "List", "ServerReflectionInfo", "Undecodable")


class Remote:
    """Any attribute is an order, and takes keyword arguments. Orders are never in the call log.

    Every double takes these:

    - `calls()`: `{rpc, subject, time, code}` for each call, as it also prints them. `reset_calls()` forgets them.
    - `fault(rpc=, code="INTERNAL", message=, when="before", subject="", skip=0, times=1, hold=False)`: `rpc` may be
      `*`, and `times` None. With `when="after"` the call takes effect first. With `hold` it first waits for
      `clear_faults()`, and `held()` counts it; `code="OK"` then lets it go on.

    Substrate's also takes these, with which a test plays the application. Actors and templates are `atespace/name`.

    - `records(kind=)` of `atespace`, `template`, `worker`, `actor` or `tag`; `rpc(name=, **request)`.
    - `add_atespace(name=)`, `add_template(document=)`.
    - `add_worker(name=, node=, pool=, namespace=, labels=)`; `remove_worker(name=)`, which crashes its actors.
    - `add_actor(actor=, template=, state="SUSPENDED", node="", volumes=())`, `set_state(actor=, state=, node="")`.
    - `seed_actor(actor=, template=, tag="")`, which borrows the golden snapshot or the Tag's;
      `repoint(actor=, template=)`; `add_tag(tag=, actor=)`; `delete(kind=, name=)` for an actor or a Tag.
    - `golden(mode=, error=, looks=0)`: given a fitting worker, snapshots `build`, `hold` or `fail`. A golden actor
      first runs until its template has been read `looks` times.
    - `largest_page(size=)`; `more_defaults(fields=)` and `probe_path(path=)` for new templates.
    - `issuer(url=)`, `longest_token_lifetime()`.

    Faults, settings and the call log belong to one replica. Records belong to the store.
    """

    def __init__(self, post, endpoint=""):
        self._post, self.endpoint = post, endpoint

    def __getattr__(self, order):
        if order.startswith("_"):
            raise AttributeError(order)
        return functools.partial(self._order, order)

    def writes(self):
        """`(rpc, subject)` of each call that is no read, even if it was refused."""
        return [(call["rpc"], call["subject"]) for call in self.calls() if not call["rpc"].startswith(_READS)]

    def await_held(self, count=1, seconds=60):
        deadline = time.monotonic() + seconds
        while self.held() < count:
            assert time.monotonic() < deadline, "no call reached the fault"
            time.sleep(0.02)

    def _order(self, order, /, **arguments):
        reply = json.loads(self._post(f"/double/{order}", json.dumps(arguments)))
        if "error" in reply:
            raise RuntimeError(f"the double refused {order}: {reply['error']}")
        return reply["result"]


def in_pod(cluster, namespace, pod, port=9090):
    proxy = f"/api/v1/namespaces/{namespace}/pods/{pod}:{port}/proxy"
    return Remote(lambda path, body: cluster.request(proxy + path, body=body.encode(), method="POST"))


@contextlib.contextmanager
def on_loopback(script, *options):
    """Run a double in a process of its own, since a test forks and gRPC does not survive that."""
    command = [sys.executable, script, "--listen=127.0.0.1:0", "--http=127.0.0.1:0", *options]
    env = {**os.environ, "PYTHONPATH": str(PROGRAM), "GRPC_VERBOSITY": "NONE"}
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with tempfile.NamedTemporaryFile() as log, subprocess.Popen(command, stdout=log, env=env) as process:
        try:
            while "\n" not in (output := Path(log.name).read_text()):
                assert process.poll() is None, f"{script} did not start"
                time.sleep(0.02)
            ports = json.loads(output.partition("\n")[0])

            def post(path, body):
                with opener.open(f"http://127.0.0.1:{ports['http_port']}{path}", body.encode(), 60) as reply:
                    return reply.read()

            yield Remote(post, f"127.0.0.1:{ports['port']}")
        finally:
            process.kill()
