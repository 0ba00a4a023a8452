"""An `agentinfra_hosts` in the inventory cannot choose the hosts, so every playbook says how to."""

import pytest
import yaml
from ansible.parsing.vault import VaultLib, VaultSecret

from tests.harness.playbooks import ROOT, Ansible

CHECK = str(ROOT / "playbooks/tasks/check_hosts.yml")


def check(folder, *arguments):
    (play,) = yaml.safe_load((ROOT / "playbooks/site.yml").read_text())
    (folder / "play.yml").write_text(yaml.safe_dump([{**play, "tasks": [{"ansible.builtin.import_tasks": CHECK}]}]))
    return Ansible(folder).run(folder / "play.yml", {}, "-i", folder / "hosts.ini", *arguments, check=False)


def test_every_playbook_checks_first():
    plays = [play for path in (ROOT / "playbooks").glob("*.yml") for play in yaml.safe_load(path.read_text())]
    assert len(plays) >= 7
    check = "tasks/check_hosts.yml"
    (of_site,) = (play["tasks"][0] for play in plays if play["tasks"][0].get("ansible.builtin.import_tasks") != check)
    # site.yml saves a task, by checking the hosts among its other refusals.
    assert "or lookup('agentinfra.kube.hosts_problem') != ''" in of_site["when"]
    refusals = yaml.safe_load((ROOT / "playbooks" / of_site["ansible.builtin.include_tasks"]).read_text())
    assert f"tasks/{refusals[0]['ansible.builtin.import_tasks']}" == check


@pytest.mark.parametrize(
    ("group", "value", "arguments", "advice"),
    [
        ("all", "instances", (), "`-e agentinfra_hosts=instances`"),
        ("all", "all", (), "`-e agentinfra_hosts=all`"),
        ("instances", ["instances", "!b"], (), "`-e 'agentinfra_hosts=instances,!b'`"),
        ("instances", "instances", ("-e", "agentinfra_hosts=localhost"), ""),
        ("instances", "instances", ("-e", "agentinfra_hosts=all", "--limit=localhost"), ""),
        ("all", "instances", ("-e", "agentinfra_hosts=instances"), ""),
        ("all", "here", (), ""),
    ],
)
def test_it_is_refused_only_where_it_was_not_heeded(tmp_path, group, value, arguments, advice):
    (tmp_path / "hosts.ini").write_text("[instances]\na\n[here]\nlocalhost\n")
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "group_vars" / f"{group}.yml").write_text(yaml.safe_dump({"agentinfra_hosts": value}))
    played = check(tmp_path, *arguments)
    assert advice in played.failure if advice else "skipped=1" in played.output


def test_other_hosts_may_have_a_vault_that_this_run_cannot_open(tmp_path):
    (tmp_path / "hosts.ini").write_text("[web]\na\n")
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "group_vars/web.yml").write_bytes(VaultLib().encrypt("password: x", VaultSecret(b"unknown")))
    played = check(tmp_path)
    assert "skipped=1" in played.output, played.output
