"""Imports run one way, and only the reconciler takes the lock or writes to the cluster."""

import ast
import importlib.util

import pytest

from tests.harness.playbooks import ROOT

SOURCE = ROOT / "plugins" / "module_utils"
# Each may import those in the rows above its own, and none in its own row.
ROWS = (
    ("_core",),
    ("_readiness", "_pki", "_archive"),
    ("_kube",),
    ("_upstream",),
    ("_sets", "_jr2", "_substrate", "_registration"),
    ("_backup", "_overview"),
)
TREES = {str(path.relative_to(SOURCE)): ast.parse(path.read_text()) for path in SOURCE.rglob("*.py")}


def imports(file):
    package = ".".join(["plugins", "module_utils", *file.split("/")[:-1]])
    for node in ast.walk(TREES[file]):
        if isinstance(node, ast.ImportFrom) and node.level:
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{each.name}".removeprefix("plugins.module_utils.") for each in node.names)


def calls(file):
    return (node for node in ast.walk(TREES[file]) if isinstance(node, ast.Call))


def callers(name):
    return {file for file in TREES for call in calls(file) if ast.unparse(call.func).rpartition(".")[2] == name}


def test_imports_run_one_way():
    row = {package: number for number, packages in enumerate(ROWS) for package in packages}
    pairs = {(file, each) for file in TREES for each in imports(file)}
    assert len(pairs) > len(TREES)
    upward = [
        (file, each)
        for file, each in pairs
        if (source := file.partition("/")[0]) != (target := each.partition(".")[0]) and row[target] >= row[source]
    ]
    assert upward == []
    assert [pair for pair in pairs if pair[0].startswith("_kube/client/") and pair[1].startswith("_kube.apply")] == []


def test_renderers_evaluators_and_loss_guards_cannot_reach_a_cluster():
    pure = [file for file in TREES if any(part in file for part in ("/render/", "/evaluators/", "/guards/losses"))]
    assert len(pure) > 20
    assert [(file, each) for file in pure for each in imports(file) if each.startswith("_kube.client")] == []


def test_only_the_reconciler_makes_a_lock_or_a_writer():
    with_our_lock = {file for file in TREES if "_kube.apply.lock.Lock" in imports(file)}
    assert callers("Lock") & with_our_lock == callers("Writer") == {"_kube/apply/reconciler.py"}


def test_only_the_reconcilers_parts_can_send_a_write():
    assert callers("Mutations") == {
        "_kube/apply/writer.py",
        # The Lease, and the namespace that it is in, cannot wait for the lock.
        "_kube/apply/lock.py",
        "_kube/apply/reconciler.py",
        # status.yml runs its pods too, and must not wait for a converge. It writes only those and their results.
        "_substrate/readiness/asset_check.py",
    }


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH", "DELETE"])
def test_nothing_else_names_a_method_that_writes(method):
    exceptions = {
        "POST": {
            # Access reviews and a token's request store nothing.
            "_kube/rights.py",
            "_upstream/substrate_access.py",
        },
        # It goes to the Orchestrator, inside `reconcile` and after the writer's check.
        "PUT": {"_jr2/steps/publishing.py"},
    }
    naming = {file for file in TREES for node in ast.walk(TREES[file]) if getattr(node, "value", None) == method}
    # The client of image registries never reaches the cluster, and a renderer only names methods in what it renders.
    to_a_cluster = {file for file in naming if not file.startswith(("_jr2/images/registry", "_jr2/render/"))}
    assert to_a_cluster == {"_kube/client/mutations.py", *exceptions.get(method, ())}


def test_only_poll_and_retries_sleep():
    retries = {
        "_kube/client/http.py",
        "_kube/apply/reconciler.py",
        "_upstream/channel.py",
        "_registration/servers/checked_writes.py",
    }
    assert callers("sleep") == {"_core/poll.py", *retries}
