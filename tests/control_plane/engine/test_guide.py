"""The walk-through in docs/apply.md prints what the page shows."""

import re

from tests.harness.playbooks import ROOT


def test_the_page_shows_the_output_of_its_playbook(ansible, kube, no_writes, tmp_path):
    page = (ROOT / "docs/apply.md").read_text().replace("tools", kube.namespace)
    playbook, shown = (re.search(rf"```{kind}\n(.*?)```", page, re.DOTALL)[1] for kind in ("yaml", "text"))
    path = tmp_path / "cache.yml"
    path.write_text(playbook)
    ansible.run(path)
    path.write_text(playbook.replace("256mb", "512mb"))
    with no_writes():
        played = ansible.run(path, None, "--check", "--diff")
    lines = [" ".join(line.rstrip("*").split()) for line in shown.splitlines() if line != "..."]
    assert any("512mb" in line for line in lines)
    assert [line for line in lines if line not in played.text] == []
