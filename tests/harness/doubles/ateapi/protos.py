"""The double's proto, and git repositories to hold it."""

import functools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

PROTO = Path(__file__).with_name("ateapi.proto").read_text()
PROTO_PATH = "pkg/proto/ateapipb/ateapi.proto"


@functools.cache
def compile_proto(text=PROTO, name="ateapi.proto"):
    """The descriptor set that a double serves. For a server of another version, pass `PROTO.replace(...)`."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_text(text)
        command = [sys.executable, "-m", "grpc_tools.protoc", "-I.", "--include_imports", "-oset.pb", name]
        subprocess.run(command, cwd=folder, check=True)
        return Path(folder, "set.pb").read_bytes()


def make_repository(folder, files):
    """Commit `{path: text}` in a new or existing repository. Returns the commit and its tree."""
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    git = ["git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for arguments in ("init -q -b main", "add -A", "commit -q --allow-empty -m Double", "rev-parse HEAD HEAD^{tree}"):
        output = subprocess.run([*git, *arguments.split()], env=env, check=True, capture_output=True, text=True).stdout
    return tuple(output.split())
