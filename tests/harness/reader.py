"""Follows a page of the manual as a reader would: it saves the page's files and types its commands, in one shell."""

import contextlib
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tests.harness.cluster import ControlPlane, program
from tests.harness.cluster.processes import run, wait_for
from tests.harness.playbooks import ROOT, Ansible
from tests.harness.programs.node import node_environment

_BLOCK = re.compile(r"(?:Save this as `(?P<path>[^`]+)`:\n\n)?^```(?P<kind>\w*)\n(?P<text>.*?)^```$", re.M | re.S)
_INSTALL = "import sys; from tests.harness.doubles.orchestrator_package import install; install(sys.argv[1])"
# Only what would reach a registry is replaced. Ansible and the libraries are on PATH already.
_STAND_INS = """
shopt -s expand_aliases
trap 'echo "$BASH_COMMAND" >>{failures}' ERR
pip() {{ test "$1 $2 $3" = "install ansible-core -r" && cmp "$4" {root}/requirements.txt; }}
make() {{ test "$*" = setup && python3 -m venv --without-pip .venv && cp -r {collections} .venv; }}
npm() {{ test "$*" = install && (folder=$PWD && cd {root} && PYTHONPATH=collections {python} -c {install} "$folder"); }}
ansible-galaxy() {{ cp -r {collections} . && command ansible-galaxy "$@" --offline; }}
alias ansible-playbook='ansible-playbook -e @{variables}'
"""


@dataclass(frozen=True)
class Step:
    typed: str
    # What the page says that it prints.
    shown: str = ""


@dataclass(frozen=True)
class Done:
    output: str
    failed_commands: list[str]


def steps(page: str) -> Iterator[Step]:
    """A block that is neither a command nor a file is an error, so that no step is passed over."""
    for block in _BLOCK.finditer(page):
        if block["path"]:
            yield Step(f"printf %s {shlex.quote(block['text'])} >{block['path']}")
        elif block["kind"] == "sh":
            yield Step(block["text"])
        else:
            assert block["text"].startswith("$ "), f"a reader cannot tell what to do with:\n{block['text']}"
            for exchange in re.split(r"^\$ ", block["text"], flags=re.M)[1:]:
                typed, _, shown = exchange.partition("\n")
                yield Step(typed, shown)


class Shell:
    def __init__(self, bash: subprocess.Popen[str], scratch: Path) -> None:
        self._bash, self._scratch = bash, scratch

    def type(self, commands: str) -> Done:
        log, failures, end = (self._scratch / name for name in ("log", "failures", "end"))
        failures.write_text("")
        end.unlink(missing_ok=True)
        print(f"{{\n{commands}\n}} >{log} 2>&1 </dev/null\n: >{end}", file=self._bash.stdin, flush=True)
        wait_for(commands, lambda: end.exists() or self._bash.poll() is not None, timeout=600)
        assert end.exists(), f"the shell ended at:\n{commands}"
        return Done(log.read_text(), failures.read_text().splitlines())


@contextlib.contextmanager
def reader_shell(home: Path, cluster: ControlPlane, variables: dict[str, object]) -> Iterator[Shell]:
    """In `home`, where the context `staging` is `cluster`. Each playbook also gets `variables`."""
    (scratch := home / "harness").mkdir()
    (scratch / "variables.json").write_text(json.dumps(variables))
    kubeconfig = shutil.copy(cluster.kubeconfig, scratch / "kubeconfig")
    config = (program("kubectl"), f"--kubeconfig={kubeconfig}", "config")
    run(*config, "rename-context", run(*config, "current-context").stdout.strip(), "staging")
    environment = Ansible(scratch, kubeconfig).environment | node_environment(scratch)
    environment |= {
        "HOME": str(home),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), environment["PATH"]]),
        "TASK_RESULTS": os.devnull,
        **{f"GIT_{role}_NAME": "Test" for role in ("AUTHOR", "COMMITTER")},
        **{f"GIT_{role}_EMAIL": "test@example.com" for role in ("AUTHOR", "COMMITTER")},
    }
    words = {
        "failures": scratch / "failures",
        "variables": scratch / "variables.json",
        "root": ROOT,
        "collections": Path(sys.prefix, "collections"),
        "python": sys.executable,
        "install": _INSTALL,
    }
    options = {"stdin": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(["bash"], cwd=home, env=environment, **options) as bash:
        try:
            print(_STAND_INS.format(**{key: shlex.quote(str(word)) for key, word in words.items()}), file=bash.stdin)
            yield Shell(bash, scratch)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(bash.pid, signal.SIGKILL)
