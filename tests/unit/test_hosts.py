"""An `agentinfra_hosts` in the inventory cannot choose the hosts, so every playbook says how to."""

import pytest
import yaml

from tests.harness.playbooks import ROOT, Ansible

CHECK = str(ROOT / "playbooks/tasks/check_hosts.yml")


def test_every_playbook_checks_first():
    plays = [play for path in (ROOT / "playbooks").glob("*.yml") for play in yaml.safe_load(path.read_text())]
    assert len(plays) >= 7
    assert {play["tasks"][0].get("ansible.builtin.import_tasks") for play in plays} == {"tasks/check_hosts.yml"}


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
    (play,) = yaml.safe_load((ROOT / "playbooks/site.yml").read_text())
    (tmp_path / "play.yml").write_text(yaml.safe_dump([{**play, "tasks": [{"ansible.builtin.import_tasks": CHECK}]}]))
    played = Ansible(tmp_path).run(
        tmp_path / "play.yml", {}, "-i", tmp_path / "hosts.ini", *arguments, check=not advice
    )
    assert advice in played.failure if advice else "skipped=1" in played.output
