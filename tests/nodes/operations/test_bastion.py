"""The modules on another host, over real SSH, with the Kit and the Assembly only on the controller."""

import shutil
import subprocess
import sys
from pathlib import Path

import asyncssh

from tests.harness.cluster import program
from tests.harness.doubles import KIT
from tests.harness.doubles.orchestrator_package import make_instance
from tests.harness.jr2.instance import CHAT_TOKEN, MODEL_KEY, NO_PARTS
from tests.harness.programs.node import node_environment


def test_files_on_the_controller_reach_a_bastion(nodes, instance, ansible, kube, tmp_path):
    (controller := tmp_path / "controller").mkdir()
    (home := tmp_path / "bastion").mkdir()
    key = asyncssh.generate_private_key("ssh-ed25519")
    key.write_private_key(controller / "identity")
    (controller / "identity").chmod(0o600)
    # In the bastion's own mount namespace, the controller's folder is empty.
    hiding = ["unshare", "--mount", "sh", "-c", f'mount -t tmpfs none {controller} && exec "$@"', "-"]
    command = [*hiding, sys.executable, Path(__file__).with_name("ssh_host.py"), key.export_public_key().decode()]
    environment = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": str(home), "KUBECONFIG": str(nodes.kubeconfig)}
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, text=True
    ) as bastion:
        variables = {name: value for name, value in instance.variables.items() if name not in NO_PARTS} | {
            "agentinfra_hosts": "bastion",
            "ansible_connection": "ssh",
            "ansible_host": "127.0.0.1",
            "ansible_port": int(bastion.stdout.readline()),
            "ansible_ssh_executable": program("ssh"),
            "ansible_ssh_args": "-F /dev/null -o UserKnownHostsFile=/dev/null -o StrictHostKeyChecking=no",
            "ansible_ssh_private_key_file": controller / "identity",
            "ansible_ssh_transfer_method": "piped",
            "ansible_ssh_use_tty": False,
            "ansible_remote_tmp": str(home),
            "ansible_python_interpreter": sys.executable,
            "jr2_provider_preflight": False,
            "jr2_kit_path": shutil.copytree(KIT, controller / "kit"),
            "jr2_instance_path": make_instance(controller / "instance"),
        }
        only_here = {**node_environment(controller), "KUBECONFIG": "/nowhere"}
        played = ansible.run("site.yml", variables, "--inventory=bastion,", "-vvv", env=only_here)
    assert played.last["assembly"]["outcome"] == "published"
    assert "ESTABLISH SSH CONNECTION" in played.output
    assert [value for value in (MODEL_KEY, CHAT_TOKEN) if value in played.output] == []
    assert list(home.glob("ansible-tmp-*")) == []
