"""Registration as users run it, through ansible-playbook."""

import sys
import time

from tests.harness.jr2.cases import OFFLINE
from tests.harness.operations import call, succeeded
from tests.harness.playbooks import ROOT
from tests.harness.registration.documents import CANARY, model, template, workspace

EXAMPLE = ("-i", ROOT / "examples/registration/inventory.yml")
# Nothing listens on the discard port, so a call that used this proxy would fail.
DEAD_PROXY = dict.fromkeys(("https_proxy", "http_proxy", "grpc_proxy"), "http://127.0.0.1:9") | {"no_proxy": ""}


def files_with(text, folder):
    written = (path for path in folder.rglob("*") if path.is_file() and not path.name.endswith("-vars.json"))
    return [path for path in written if text.encode() in path.read_bytes()]


def test_the_example_from_check_mode_to_teardown(rig, ansible, only_reads, tmp_path):
    rig.kube("create", "namespace", "billing")
    rig.kube("--namespace=billing", "create", "secret", "generic", "planner-key", f"--from-literal=API_KEY={CANARY}")
    variables = rig.variables(owner="billing-team")
    with only_reads():
        assert ansible.run("site.yml", variables, *EXAMPLE, "--check").changed == 1
    first = ansible.run("site.yml", variables, *EXAMPLE, "--diff", "-vvv", env=DEAD_PROXY)
    assert first.changed == 1 and "+++ after: ActorTemplate billing/invoice-bot-3 (created)" in first.output
    assert rig.stored()["invoice-bot-3"]["containers"][0]["env"][0]["value"] == "nightly-batch"
    with only_reads():
        assert ansible.run("site.yml", variables, *EXAMPLE).changed == 0
        assert "registration Model billing/planner: ready" in ansible.run("status.yml", variables, *EXAMPLE).output
        assert {"name": "billing-team", "records": 4} in call("platforms_info", rig.cluster)["owners"]
    removed = ansible.run("teardown.yml", {**variables, "agentinfra_teardown": "registration"})
    assert "invoice-bot-3 was kept" in removed.text and set(rig.stored()) == {"invoice-bot-3"}
    assert "Gateway billing/git-only: absent" in ansible.fail("status.yml", variables, *EXAMPLE)
    assert files_with("nightly-batch", tmp_path) == files_with(CANARY, tmp_path) == []


def test_a_module_gives_the_same_result_under_another_python(rig, ansible, tmp_path):
    other = tmp_path / "python"
    other.write_text(f'#!/bin/sh\ntouch {tmp_path}/used\nexec {sys.executable} "$@"\n')
    other.chmod(0o755)
    # The source's own path must survive, although the option is never logged.
    task = {"agentinfra.kube.actor_template": rig.options("actor_template", definition=template()), "check_mode": True}
    played = ansible.run([task, {**task, "vars": {"ansible_python_interpreter": str(other)}}], {}, "-vvv", "--diff")
    own, launched = (
        {key: result[key] for key in ("changed", "digest", "records", "diff")} for result in played.results
    )
    assert own == launched and own["changed"] and (tmp_path / "used").exists() and CANARY not in played.output


def test_a_missing_library_is_named_before_any_write_and_only_if_needed(rig, ansible, no_writes, tmp_path):
    (tmp_path / "grpc.py").write_text("raise ModuleNotFoundError(name='grpc')")
    without = {"PYTHONPATH": str(tmp_path)}
    with no_writes():
        message = ansible.fail("site.yml", rig.variables([template()], jr2_name="support"), env=without)
        assert ansible.run("site.yml", rig.variables([], []), env=without).changed == 0
    assert "grpcio is missing" in message and sys.executable in message


def test_an_undefined_variable_in_a_list_is_an_error_and_not_an_empty_list(rig, ansible):
    assert "'token' is undefined" in ansible.fail("site.yml", rig.variables([template(value="{{ token }}")]))
    assert "nothing to converge" in ansible.fail("site.yml", {"registration_owner": "team-a"})


def test_a_long_wait_shows_what_it_waits_for(rig, ansible):
    rig.api.golden(mode="hold")
    running = ansible.start("site.yml", rig.variables([template()], agentinfra_timeout=60))
    while "Waiting for 1 of 1 records. ActorTemplate billing/bot" not in running.output():
        assert running.process.poll() is None, running.output()
        time.sleep(0.1)
    rig.api.golden(mode="build")
    running.finish()


def test_twenty_hosts_five_forks_and_one_server_that_never_replies(rig, ansible):
    rig.ax.fault(rpc="*", subject="billing/planner", hold=True, times=None)
    hosts = [f"host{number}" for number in range(20)]
    variables = rig.variables(agentinfra_hosts="all", agentinfra_timeout="{{ 5 if stuck else 60 }}")
    variables |= {"stuck": "{{ inventory_hostname == 'host0' }}", "one": model(), "other": workspace()}
    variables["registration_ax"] = "{{ [one if stuck else other] }}"
    played = ansible.start("site.yml", variables, "-i", ",".join(hosts), "--forks=5").finish(check=False, seconds=120)
    assert "did not answer GetModel within 5 s" in played.failure
    assert [result["host"] for result in played.results if result["failed"]] == ["host0"] and len(played.results) == 20
    assert played.changed == 1 and rig.writes() == [("UpdateWorkspace", "billing/src")]


def test_an_ownership_clash_stops_the_run_before_jr2_is_written(rig, ansible, only_reads, kube):
    succeeded(rig.converge([], [model()], owner="another-team"))
    with only_reads():
        message = ansible.fail("site.yml", rig.variables([], [model()], **OFFLINE, jr2_name=kube.namespace))
    assert "another-team" in message
