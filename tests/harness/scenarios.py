"""Runs Molecule as a contributor would, from the clone."""

import os
import sys
from pathlib import Path

from tests.harness.cluster import program
from tests.harness.cluster.processes import run
from tests.harness.playbooks import ROOT, Ansible


def molecule(scratch, *arguments, **environment):
    """Commands in `scratch` come first on the PATH."""
    folders = [scratch, Path(sys.executable).parent, program("kubectl").parent, os.environ["PATH"]]
    own = {"PATH": os.pathsep.join(map(str, folders)), "TASK_RESULTS": os.devnull, "NO_COLOR": "1"}
    inherited = {name: value for name, value in Ansible(scratch).environment.items() if not name.startswith("PYTEST_")}
    done = run("molecule", *arguments, cwd=ROOT, env={**inherited, **own, **environment})
    return done.stdout + done.stderr
