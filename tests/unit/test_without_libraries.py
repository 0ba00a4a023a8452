"""Each file imports with no library, as `ansible-test sanity` requires. No operation or filter runs without one."""

import sys

from tests.harness.cluster.processes import run
from tests.harness.playbooks import ROOT

PLUGINS = "ansible_collections.agentinfra.kube.plugins"
HIDING = """
import importlib, sys

class Hider:
    def find_spec(self, name, *_):
        if name.partition(".")[0] not in {*sys.stdlib_module_names, "ansible", "ansible_collections"}:
            raise ModuleNotFoundError(name=name)

sys.meta_path.insert(0, Hider())
"""


def python(script, *arguments):
    return run(sys.executable, "-c", script, *arguments, env={"PYTHONPATH": str(ROOT / "collections")}).stdout


def modules_in(folder):
    paths = (path.relative_to(ROOT / "plugins").with_suffix("") for path in (ROOT / "plugins" / folder).rglob("*.py"))
    return [".".join([PLUGINS, *path.parts]) for path in paths if path.name != "__init__"]


def test_each_file_can_be_imported():
    """If this fails, put the file's import of a library under `may_be_missing`."""
    operation = f"{PLUGINS}.module_utils._core.operation"
    python(
        f"{HIDING}for name in sys.argv[1:]: importlib.import_module(name); sys.modules.pop({operation!r}, 0)",
        *modules_in("module_utils"),
    )


def test_an_operation_names_the_library_before_it_starts():
    script = f"""{HIDING}
from {PLUGINS}.modules.apply import OPERATION, Task
print(OPERATION.run(Task({{}}))["msg"])
"""
    assert "is missing from" in python(script)


def test_filters_and_lookups_need_only_what_ansible_has():
    """They load before any operation, so a file that they import would hide its missing library from it."""
    script = "import importlib, sys\nfor name in sys.argv[1:]: importlib.import_module(name)\n"
    script += "print(*(name for name, module in sys.modules.items() if 'may_be_missing' in vars(module)))"
    guarded = python(script, *modules_in("filter"), *modules_in("lookup")).split()
    assert {name.rpartition(".")[2] for name in guarded} <= {"libraries", "yaml_text", "yaml_tree"}
