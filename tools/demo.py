"""`make demo`: the example Instance on a throwaway cluster, with doubles in place of jr2's programs."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.harness.cluster import ControlPlane, NodeCluster, why_no_nodes
from tests.harness.cluster.processes import run
from tests.harness.doubles import CUSTODIAN_IMAGE, REGISTRY, build_images
from tests.harness.doubles.orchestrator_package import make_instance
from tests.harness.playbooks import ROOT, Ansible, Played
from tests.harness.programs.node import node_environment


def say(text: str) -> None:
    print(f"\n==> {text}", flush=True)


def demonstrate(cluster: ControlPlane, scratch: Path, has_nodes: bool) -> int:
    ansible = Ansible(scratch, cluster.kubeconfig)
    ansible.environment.update(node_environment(scratch), ANSIBLE_DISPLAY_SKIPPED_HOSTS="false")
    variables = {
        "vault_anthropic_api_key": "not-a-real-key",
        "vault_chat_token": "not-a-real-token",
        "jr2_kit_registry": REGISTRY,
        "jr2_custodian_image": CUSTODIAN_IMAGE,
        "agentinfra_skip_checks": ["kubernetes_version"],
        "agentinfra_wait": has_nodes,
    }
    # A copy of the example's folder, with the package's double installed in it.
    example = ("-e", "@examples/jr2/vars.yml", "-e", f"jr2_instance_path={make_instance(scratch / 'instance')}")

    def play(heading: str, playbook: str) -> Played:
        say(heading)
        return ansible.start(playbook, variables, *example).follow()

    if play("site.yml, on an empty cluster", "site.yml").code:
        return 1
    again = play("site.yml again, which should change nothing", "site.yml")
    if again.code or again.changed:
        return 1
    status = play("status.yml" if has_nodes else "status.yml, which fails because no pod can run", "status.yml")
    say("The pods")
    print(cluster.kubectl("get", "pods", "--namespace=example").stdout)
    return status.code if has_nodes else 0


def on_kind() -> int | str:
    """With upstream's own Kit and images, by the Molecule scenario."""
    engines = [
        name for name in ("docker", "podman") if shutil.which(name) and run(name, "info", check=False).returncode == 0
    ]
    lacking = [name for name in ("kind", "kubectl", "npm") if not shutil.which(name)]
    if lacking := lacking + ([] if engines else ["a container engine that answers"]):
        return f"The demo on kind needs {' and '.join(lacking)}. Plain `make demo` needs none of that."
    return subprocess.run(["molecule", "test", "--scenario-name=kind"], cwd=ROOT).returncode


def main() -> int:
    reason = why_no_nodes()
    say("Starting a throwaway cluster. The first time, its programs are downloaded.")
    print("It is Kubernetes 1.34, below jr2's floor of 1.35, so the check kubernetes_version is skipped.")
    print("jr2's own programs are replaced by doubles. The Custodian is real Envoy.")
    if reason:
        print(f"Only the control plane runs, because real nodes cannot: {reason}")
        print("That leaves out running pods, the readiness waits, the provider preflight and publishing the Assembly.")
    with (ControlPlane if reason else NodeCluster)() as cluster, tempfile.TemporaryDirectory() as scratch:
        if not reason:
            cluster.load_images(*build_images())
        code = demonstrate(cluster, Path(scratch), not reason)
    say(f"The demo {'failed' if code else 'is over'}, and its cluster is gone.")
    return code


if __name__ == "__main__":
    sys.exit(on_kind() if sys.argv[1:] == ["kind"] else main())
