"""A stand-in for `kind create cluster` and `kind delete cluster`, whose cluster is the test cluster."""

import argparse
import contextlib
import json
import shutil
import socketserver
import sys
import threading

from tests.harness.cluster import NodeCluster
from tests.harness.cluster.debian_packages import write_launcher
from tests.harness.doubles import build_images

# The test process owns the cluster, so that it cannot outlive the test. The command only passes its words on.
_COMMAND = """
import json, os, socket, sys

with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as test:
    test.sendall(json.dumps([sys.argv[2:], os.environ["KUBECONFIG"]]).encode() + b"\\n")
    sys.exit(json.load(test.makefile()))
"""


class _Parser(argparse.ArgumentParser):
    def error(self, message):
        raise ValueError(message)


class Kind:
    """`clusters` has the running ones by name, and `calls` the verb and the KUBECONFIG of each call."""

    def __init__(self):
        self.clusters, self.calls = {}, []

    def obey(self, words, kubeconfig):
        parser = _Parser(allow_abbrev=False)
        parser.add_argument("verb", choices=["create", "delete"])
        parser.add_argument("noun", choices=["cluster"])
        for option in ("--name", *(("--image", "--wait") if "create" in words else ())):
            parser.add_argument(option, default="kind")
        order = parser.parse_args(words)
        self.calls.append((order.verb, kubeconfig))
        if order.verb == "create":
            self._create(order.name, kubeconfig)
        elif order.name in self.clusters:
            self.clusters.pop(order.name).stop()

    def _create(self, name, kubeconfig):
        if name in self.clusters:
            raise ValueError(f'node(s) already exist for a cluster with the name "{name}"')
        cluster = self.clusters[name] = NodeCluster(nodes=1).start()
        cluster.load_images(*build_images())
        shutil.copy(cluster.kubeconfig, kubeconfig)


@contextlib.contextmanager
def working_kind(folder):
    """Put the command `kind` into `folder`."""
    kind = Kind()

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            try:
                kind.obey(*json.loads(self.rfile.readline()))
                self.wfile.write(b"0")
            except Exception as error:
                self.wfile.write(json.dumps(f"ERROR: {error}").encode())

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        write_launcher(folder / "kind", [sys.executable, "-I", "-c", _COMMAND, server.server_address[1]])
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield kind
        finally:
            server.shutdown()
            for cluster in kind.clusters.values():
                cluster.stop()
