"""The Orchestrator double as a plain process on loopback."""

import base64
import contextlib
import json
import re
import secrets
import sys
from pathlib import Path

from tests.harness.cluster.workspace import Workspace

from .names import CUSTODIAN_IMAGE, KIT, KIT_VERSION, PROGRAMS, REGISTRY
from .programs.signing import sandbox_token
from .request_log import logged_requests

_MOUNTS = {"jr2-images": "etc/jr2/images", "jr2-held": "etc/jr2/held"}


@contextlib.contextmanager
def local_orchestrator(*, images=None, held=None, env=None, state=None, version=KIT_VERSION):
    """Run the double, and yield a LocalOrchestrator. If it refuses to start, raise RuntimeError with its output.

    `images` and `held` are the data of the two mounted ConfigMaps. `env` overrides its variables, and None unsets one.
    `state` is a folder to use as its volume, so that a later one can start from it.
    """
    default_images = {"harness": f"{REGISTRY}/jr2-harness:{KIT_VERSION}", "custodian": CUSTODIAN_IMAGE, "sandbox": {}}
    program = (KIT / "@jr2/orchestrator/src/custodian.lua").read_text()
    with contextlib.closing(Workspace()) as workspace:
        orchestrator = LocalOrchestrator(workspace, _variables(env or {}), state)
        orchestrator.mount("jr2-images", {"images.json": json.dumps(default_images)} if images is None else images)
        orchestrator.mount("jr2-held", {"program.lua": program} if held is None else held)
        orchestrator.start(version)
        yield orchestrator


class LocalOrchestrator:
    def __init__(self, workspace, env, state):
        self._workspace = workspace
        self.env = env
        self.publish_token, self.instance_token = env.get("JR2_PUBLISH_TOKEN"), env.get("JR2_INSTANCE_TOKEN")
        self.state = Path(state or workspace.folder / "volume").resolve()
        self.state.mkdir(exist_ok=True)
        (workspace.folder / "instance").mkdir()
        (workspace.folder / "instance/.jr2").symlink_to(self.state)

    def start(self, version):
        workspace = self._workspace
        options = (f"--kit-version={version}", f"--local={workspace.folder}")
        workspace.spawn("orchestrator", [sys.executable, "-S", PROGRAMS / "orchestrator.py", *options], self.env)
        said = workspace.wait_for("a port", lambda: re.search(r'"listening": (\d+)}', workspace.log("orchestrator")))
        self.port = int(said[1])
        self.url = f"http://127.0.0.1:{self.port}"

    def mount(self, name, data):
        """Replace the content of the ConfigMap `name` in one step, as the kubelet does."""
        folder = self._workspace.folder / _MOUNTS[name]
        version = folder / f"..{secrets.token_hex(4)}"
        version.mkdir(parents=True)
        for key, text in data.items():
            (version / key).write_bytes(text.encode())
            if not (folder / key).is_symlink():
                (folder / key).symlink_to(f"..data/{key}")
        (folder / "..next").symlink_to(version.name)
        (folder / "..next").replace(folder / "..data")

    def requests(self):
        return logged_requests(self._workspace.log("orchestrator"))


def _variables(overrides):
    key = bytes(range(32))
    defaults = {
        "JR2_NAMESPACE": "local",
        "JR2_INSTANCE_TOKEN": secrets.token_hex(24),
        "JR2_PUBLISH_TOKEN": secrets.token_hex(24),
        "JR2_SIGNING_KEY": base64.b64encode(key).decode(),
        "JR2_INSTANCE_HARNESS_TOKEN": sandbox_token(key, "jr2-instance-harness"),
    }
    return {name: value for name, value in (defaults | overrides).items() if value is not None}
