"""The control plane's core again: on ansible-core 2.16 with the oldest libraries declared, and on the newest."""

import pytest

from tests.control_plane.engine.test_action import (
    test_a_kubeconfig_is_found_in_files_and_decrypted,
    test_async_runs_the_module_and_environment_is_honoured_both_ways,
)
from tests.control_plane.jr2.test_playbooks import (
    test_no_secret_shows_at_any_verbosity_in_the_worker_or_as_a_module,
    test_secrets_are_stored_byte_for_byte,
    test_tags_prune_only_the_layers_that_ran,
)
from tests.harness.cluster.pki import Authority
from tests.harness.kube import manifest
from tests.harness.playbooks import Ansible
from tests.harness.proxy import FaultProxy

__all__ = [
    "test_a_kubeconfig_is_found_in_files_and_decrypted",
    "test_async_runs_the_module_and_environment_is_honoured_both_ways",
    "test_no_secret_shows_at_any_verbosity_in_the_worker_or_as_a_module",
    "test_secrets_are_stored_byte_for_byte",
    "test_tags_prune_only_the_layers_that_ran",
]


@pytest.fixture(params=["oldest", "newest"])
def ansible(request, cluster, tmp_path, clean_programs):
    return Ansible(tmp_path, cluster.kubeconfig, clean_programs(request.param) / "ansible-playbook")


def test_the_versions_are_the_intended_ones(ansible):
    minor = int(ansible.run([{"ansible.builtin.debug": {"msg": "{{ ansible_version.minor }}"}}]).last["msg"])
    assert minor == 16 if "oldest" in ansible.program.parts else minor >= 20


def test_a_chain_with_no_key_identifiers_is_verified_and_accepted(ansible, cluster, tmp_path):
    """Python 3.13's default context refuses it."""
    old = Authority("an old cluster", key_identifiers=False)
    files = [tmp_path / name for name in ("server.crt", "server.key", "ca.crt")]
    for path, pem in zip(files, (*old.issue("CN=kube-apiserver", ["127.0.0.1"]), old.cert_pem), strict=True):
        path.write_text(pem)
    with FaultProxy(cluster, tmp_path, files[:2]) as proxy:
        options = {"objects": [manifest("Namespace", "default")], "kubeconfig": str(proxy.kubeconfig)}
        tasks = [{"agentinfra.kube.readiness_info": each} for each in ({**options, "ca_cert": str(files[2])}, options)]
        played = ansible.run(tasks, check=False)
    assert played.results[0]["ready"]
    assert "is not trusted" in played.failure
