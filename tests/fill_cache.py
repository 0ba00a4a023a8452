"""Installs what the first tests would wait for. `make test` runs it beside the linters, which leave a core idle."""

from tests.harness.cluster import program, why_no_nodes
from tests.harness.doubles import build_images
from tests.harness.doubles.substrate import build

if __name__ == "__main__":
    for name in ("etcd", "kubectl", "node"):
        program(name)
    if not why_no_nodes():
        for name in ("containerd", "runc"):
            program(name)
        build_images()
        build()
