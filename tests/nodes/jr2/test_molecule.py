import json
import os
import re
import subprocess
import sys
from pathlib import Path

from tests.harness.cluster import program
from tests.harness.doubles import KIT
from tests.harness.jr2.instance import ON_NODES
from tests.harness.playbooks import ROOT, Ansible


def molecule(scratch, *arguments, **environment):
    path = os.pathsep.join([str(Path(sys.executable).parent), str(program("kubectl").parent), os.environ["PATH"]])
    own = {
        "PATH": path,
        "TASK_RESULTS": os.devnull,
        "MOLECULE_EPHEMERAL_DIRECTORY": str(scratch / "molecule"),
        "NO_COLOR": "1",
    }
    inherited = {name: value for name, value in Ansible(scratch).environment.items() if not name.startswith("PYTEST_")}
    done = subprocess.run(
        ["molecule", *arguments],
        cwd=ROOT,
        env={**inherited, **own, **environment},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


def test_the_default_scenario_converges_is_idempotent_and_verifies(nodes, tmp_path):
    variables = tmp_path / "vars.json"
    variables.write_text(
        json.dumps({**ON_NODES, "jr2_kit_path": str(KIT), "agentinfra_skip_checks": ["kubernetes_version"]})
    )
    try:
        output = molecule(tmp_path, "test", MOLECULE_KUBECONFIG=str(nodes.kubeconfig), MOLECULE_VARS=str(variables))
    finally:
        nodes.kubectl("delete", "namespace", "molecule", "--wait=false", "--ignore-not-found")
    assert re.search(r"\b7 passed", output), output


def test_the_kind_scenario_is_well_formed(tmp_path):
    """It has never run: that takes a container engine and upstream's images."""
    assert "converge.yml" in molecule(tmp_path, "syntax", "--scenario-name=kind")
