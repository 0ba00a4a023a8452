"""What a workflow's next job gets."""

from tests.control_plane.operations.test_awx import job
from tests.harness.registration.documents import CANARY, template, workspace


def test_each_playbook_hands_on_its_result_and_no_env_value(rig, tmp_path):
    credential = {"KUBECONFIG": str(rig.cluster.kubeconfig)}
    answers = rig.variables([template()], [workspace()], agentinfra_teardown=["registration"], jr2_name="")
    results = {}
    for playbook in ("site.yml", "status.yml", "teardown.yml"):
        code, events, published = job(tmp_path, playbook, credential, answers)
        assert code == 0 and CANARY not in events, events[-3000:]
        results |= published
    assert [(each["name"], each["outcome"]) for each in results["registration"]["records"]] == [
        ("src", "created"),
        ("bot", "created"),
    ]
    assert results["registration_status"]["ready"] is True
    assert [each["name"] for each in results["registration_teardown"]["kept"]] == ["bot"]
