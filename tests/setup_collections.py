"""Puts kubernetes.core into the virtualenv. It comes from the `ansible` wheel, so Galaxy is not needed."""

import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        download = ["download", "--quiet", "--no-deps", "--only-binary=:all:", "--dest", scratch, "ansible"]
        subprocess.run([sys.executable, "-m", "pip", *download], check=True)
        with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
            members = [name for name in wheel.namelist() if name.startswith("ansible_collections/kubernetes/core/")]
            wheel.extractall(Path(sys.prefix, "collections"), members)
    # On Python's own path, the tests and tools can import it, and Ansible finds it from any folder.
    Path(sysconfig.get_path("purelib"), "collections.pth").write_text(f"{Path(sys.prefix, 'collections')}\n")
