"""A temporary folder and the processes that run in it, none of which outlives the test process."""

import json
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from .processes import wait_for

DAEMONS = Path(__file__).parent / "daemons"
SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"


def daemon(name):
    """Return the command that runs one of the scripts in daemons/."""
    return [sys.executable, "-I", "-S", DAEMONS / f"{name}.py"]


class Workspace:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="agentinfra-kube-"))
        self._lock = threading.Lock()
        # In a session of its own, so that a signal to the tests' process group leaves it to clean up.
        self._keeper = subprocess.Popen(
            [*daemon("keeper"), self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def write(self, name, content):
        """Write text, or anything else as JSON, and return the file's path."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content, indent=1, default=str))
        return path

    def make_cgroups(self, paths):
        self._order("make_cgroups", paths=paths)

    def spawn(self, name, argv, env=None, cgroups=()):
        """Start a process that logs to `<name>.log`, and return its id. It inherits no variable, so no proxy."""
        # Kubernetes' programs spend much of their time collecting garbage, and tests have memory to spare.
        env = {"PATH": SYSTEM_PATH, "HOME": self.folder, "GOGC": "250", **(env or {})}
        return self._order("spawn", name=name, argv=argv, env=env, cgroups=cgroups)

    def log(self, name):
        return (self.folder / f"{name}.log").read_text(errors="replace")

    def wait_for(self, what, probe):
        """Wait for `probe`, but fail at once, with its log, if one of the processes ends."""

        def probe_while_alive():
            if ended := self._order("ended"):
                raise RuntimeError("\n".join(f"{name} ended:\n{self.log(name)[-3000:]}" for name in ended))
            return probe()

        return wait_for(what, probe_while_alive)

    def close(self):
        self._keeper.communicate('["stop", {}]\n', timeout=120)

    def _order(self, order, /, **arguments):
        with self._lock:
            print(json.dumps([order, arguments], default=str), file=self._keeper.stdin, flush=True)
            reply = json.loads(self._keeper.stdout.readline())
        if "error" in reply:
            raise RuntimeError(f"{order} failed: {reply['error']}")
        return reply["result"]
