"""The clone as an AWX project, run by ansible-runner as AWX runs a job."""

import base64
import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import jinja2.nativetypes
import yaml

from tests.harness.jr2.instance import CHAT_TOKEN, MODEL_KEY
from tests.harness.playbooks import ROOT, Ansible

EXAMPLE = ROOT / "examples" / "awx"


def job(tmp_path, playbook, environment, answers, *options, extra_vars=None):
    """Returns the job's events as text, and its artifacts. `extra_vars` are the job template's own."""
    private = Path(tempfile.mkdtemp(dir=tmp_path))
    (private / "env").mkdir(parents=True)
    (private / "env" / "envvars").write_text(json.dumps(environment))
    # AWX marks what comes from a survey as unsafe.
    lines = (
        f"{name}: {'!unsafe ' if isinstance(value, str) else ''}{json.dumps(value)}\n"
        for name, value in answers.items()
    )
    (private / "env" / "extravars").write_text("".join(lines) + (yaml.safe_dump(extra_vars) if extra_vars else ""))
    ambient = {
        name: value
        for name, value in Ansible(tmp_path).environment.items()
        if name not in ("KUBECONFIG", "ANSIBLE_CALLBACK_PLUGINS")
    }
    ambient |= {"HOME": str(tmp_path), "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    command = ["ansible-runner", "run", private, "--project-dir", ROOT, "--playbook", playbook, "--json", "-vvv"]
    command += ["--inventory", EXAMPLE / "inventory.yml", " ".join(["--cmdline=--diff", *options])]
    done = subprocess.run(command, env=ambient, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    events = [path.read_text() for path in private.glob("artifacts/*/job_events/*.json")]
    [stats] = [event for event in map(json.loads, events) if event["event"] == "playbook_on_stats"]
    artifacts = stats["event_data"].get("artifact_data", {})
    results = artifacts.pop("agentinfra_results", {}).get("localhost", {})
    return done.returncode, done.stdout + "".join(events), results | artifacts


def example():
    [play] = yaml.safe_load((EXAMPLE / "controller.yml").read_text().replace("!unsafe ", ""))
    return play


def made_by(module):
    return [task[f"awx.awx.{module}"] for task in example()["tasks"] if f"awx.awx.{module}" in task]


def workflow():
    """The workflow's nodes in the order of their success: a job template, or the type of any other node."""
    nodes = {node["identifier"]: node for node in made_by("workflow_job_template")[0]["workflow_nodes"]}
    templates, node = {each["name"]: each for each in example()["vars"]["templates"]}, nodes["plan"]
    while True:
        yield templates.get(node["unified_job_template"]["name"]) or node["unified_job_template"]["type"]
        if "related" not in node:
            return
        [following] = node["related"]["success_nodes"]
        node = nodes[following["identifier"]]


def test_jobs_run_on_the_credentials_variables_and_no_event_holds_a_secret(
    instance, cluster, kube, tmp_path, no_writes
):
    credential = {
        "K8S_AUTH_HOST": cluster.server,
        "K8S_AUTH_API_KEY": cluster.token,
        "K8S_AUTH_VERIFY_SSL": "True",
        "K8S_AUTH_SSL_CA_CERT": str(cluster.ca_file),
    }
    secrets = {"ANTHROPIC_API_KEY": MODEL_KEY, "CHAT_TOKEN": CHAT_TOKEN}
    answers = {name: value for name, value in instance.variables.items() if name != "jr2_secrets"}
    answers |= {"agentinfra_wait": "false", "agentinfra_timeout": "60", "jr2_namespace": ""}

    plan, approval, apply = workflow()
    assert (plan["job_type"], approval, apply["job_type"]) == ("check", "workflow_approval", "run")
    launch = partial(job, tmp_path, apply["playbook"], credential | secrets, extra_vars=apply["extra_vars"])
    with no_writes():
        _, _, planned = job(tmp_path, plan["playbook"], credential | secrets, answers, "--check")
        code, events, _ = launch(answers)
    assert code == 2 and "agentinfra_expect_plan: is empty" in events
    assert planned["agentinfra_plan_digests"] == [planned["jr2"][kube.namespace]["plan_digest"]]

    code, events, results = launch({**answers, "agentinfra_plan_digests": planned["agentinfra_plan_digests"]})
    assert code == 0, events[-3000:]
    assert kube.secret("jr2-instance-effector")["secret.CHAT_TOKEN"] == CHAT_TOKEN
    converged = results["jr2"][kube.namespace]
    assert (converged["any_changed"], converged["server"]) == (True, cluster.server)
    assert converged["orchestrator"]["token_from"] == {"name": "jr2-instance", "key": "JR2_INSTANCE_TOKEN"}
    assert "secret.CHAT_TOKEN" in events
    for value in (MODEL_KEY, CHAT_TOKEN, cluster.token, *kube.secret("jr2-instance").values()):
        assert value not in events
        assert base64.b64encode(value.encode()).decode() not in events

    unverified = {**credential, "K8S_AUTH_VERIFY_SSL": "False", "K8S_AUTH_SSL_CA_CERT": ""}
    code, events, results = job(tmp_path, "status.yml", unverified, answers)
    assert (code, results["jr2_status"][kube.namespace]["ready"]) == (2, False)
    assert "TLS verification is off" in events

    code, _, results = job(
        tmp_path, "teardown.yml", credential, {**answers, "agentinfra_teardown": ["jr2"], "agentinfra_purge": "false"}
    )
    assert code == 0
    assert "jr2-state" in {entry["name"] for entry in results["jr2_teardown"][kube.namespace]["kept"]}


def test_the_example_templates_name_real_playbooks_and_variables():
    credentials = {"cluster", *(each["name"] for each in made_by("credential"))}
    specs = yaml.safe_load((ROOT / "roles/jr2/meta/argument_specs.yml").read_text())["argument_specs"]
    known = {name for entry in specs.values() for name in entry["options"]}
    for template in example()["vars"]["templates"]:
        assert set(template["credentials"]) <= credentials
        assert (ROOT / template["playbook"]).is_file()
        assert {question["variable"] for question in template["questions"]} <= known


def test_the_example_sends_no_empty_survey():
    [options] = made_by("job_template")
    render = jinja2.nativetypes.NativeEnvironment().from_string(options["survey_spec"]).render
    surveys = [render(item=template, omit="omitted") for template in example()["vars"]["templates"]]
    assert "omitted" in surveys and all(survey == "omitted" or survey["spec"] for survey in surveys)


def test_the_example_never_blanks_the_stored_secrets():
    [task] = [task for task in example()["tasks"] if "awx.awx.credential" in task]

    def runs(**environment):
        conditions = map(jinja2.Environment().compile_expression, task.get("when", []))
        return all(holds(lookup=lambda _plugin, name: environment.get(name, "")) for holds in conditions)

    assert runs(ANTHROPIC_API_KEY="a", CHAT_TOKEN="b")
    assert not runs(ANTHROPIC_API_KEY="a") and not runs(CHAT_TOKEN="b")
