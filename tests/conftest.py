"""Clusters are shared by a session's tests, and each test works in a namespace of its own."""

import contextlib
import os
import secrets
import sys

import pytest

from tests.harness.cluster import ControlPlane, NodeCluster, why_no_nodes
from tests.harness.kube import Kube
from tests.harness.playbooks import Ansible
from tests.harness.proxy import FaultProxy

pytest_plugins = ["tests.harness.after_failure"]

# So that the workers end together.
LONGEST_FIRST = [
    *(f"nodes-{name}" for name in ("substrate", "harness", "jr2", "operations", "registration", "engine")),
    *(f"control_plane-{name}" for name in ("jr2", "operations", "images", "substrate", "registration", "engine")),
]


@pytest.fixture(scope="session")
def control_plane():
    with ControlPlane() as cluster:
        yield cluster


@pytest.fixture
def empty_cluster():
    """A control plane that no other test has touched."""
    with ControlPlane() as cluster:
        yield cluster


@pytest.fixture
def cluster(request):
    """The cluster that the test asks for by name, or else the shared control plane."""
    name = next((name for name in ("nodes", "empty_cluster") if name in request.fixturenames), "control_plane")
    return request.getfixturevalue(name)


@pytest.fixture
def kube(cluster):
    """Its namespace does not exist until the test or the product makes it."""
    hands = Kube(cluster, f"test-{secrets.token_hex(4)}")
    yield hands
    if isinstance(cluster, NodeCluster):  # Its pods would take the room that later tests need.
        hands("delete", "namespace", hands.namespace, "--wait=false", "--ignore-not-found")


@pytest.fixture
def ansible(cluster, tmp_path):
    with contextlib.closing(Ansible(tmp_path, cluster.kubeconfig)) as playbooks:
        yield playbooks


@pytest.fixture
def proxy(cluster, tmp_path):
    with FaultProxy(cluster, tmp_path) as running:
        yield running


@pytest.fixture
def no_writes(cluster):
    """`with no_writes():` fails if the API server's audit log shows a write from inside the block."""

    @contextlib.contextmanager
    def watching():
        mark = cluster.audit.mark()
        yield
        assert [f"{event['verb']} {event['requestURI']}" for event in cluster.audit.writes(since=mark)] == []

    return watching


def pytest_sessionstart():
    # pip has compiled nothing, and each playbook would compile Ansible again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False
    if os.environ.get("REQUIRE_NODES") and (reason := why_no_nodes()):
        raise pytest.UsageError(f"REQUIRE_NODES is set, but {reason}")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A folder's tests share clusters and installs, so under xdist they stay on one worker.

    Unit tests share none. They come last and go a file at a time, to whichever worker is free.
    """

    def group(item):
        if item.path.parent.name == "unit":
            return item.path.stem
        return "-".join(item.path.parent.parts[-2:])

    for item in items:
        name = group(item)
        # Beside Substrate's, the folders with nodes take turns. A third cluster with nodes would starve two cores.
        takes_turns = name.startswith("nodes-") and name != "nodes-substrate"
        item.add_marker(pytest.mark.xdist_group("nodes" if takes_turns else name))
    items.sort(
        key=lambda item: LONGEST_FIRST.index(group(item)) if group(item) in LONGEST_FIRST else len(LONGEST_FIRST)
    )


def pytest_terminal_summary(terminalreporter):
    if reason := why_no_nodes():
        terminalreporter.write_line(f"Skipped the tier with real nodes: {reason}")
