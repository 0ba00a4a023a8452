"""What a plan's digest covers, and what its files may say."""

import copy
import json
from dataclasses import replace

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._core.errors import Failure
from ansible_collections.agentinfra.kube.plugins.module_utils._core.inputs import Input
from ansible_collections.agentinfra.kube.plugins.module_utils._core.losses import Loss
from ansible_collections.agentinfra.kube.plugins.module_utils._core.plan_text import as_markdown, as_text
from ansible_collections.agentinfra.kube.plugins.module_utils._core.task import Task
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.render.operator import PATCHED
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.render.patching import PATCHED_CONFIG
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.apply.plan import Change, Wanted
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.apply.reconciler import Plan
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.apply.review import Review, ReviewOptions
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.client.access import Access
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.objects import LAST_APPLIED, Ref
from ansible_collections.agentinfra.kube.plugins.plugin_utils._run_plans import RunPlans
from markdown_it import MarkdownIt

from tests.harness.kube import manifest, workload

CLUSTER = Access.to("https://cluster.example:6443")
ONE, TWO = "a1" * 32, "b2" * 32


def shown(plan, access=CLUSTER, hidden=()):
    task = Task({})
    task.hide(hidden)
    Review(task, access, "a test", ReviewOptions(with_manifests=True)).present(plan.outline())
    return task.result["plan_review"]


def writing(body, live=None, **more):
    change = Change(Ref.of(body), "updated" if live else "created", "", live, copy.deepcopy(body), Wanted(body))
    return Plan(changes=[change], **more)


def web(image="web:2", replicas=1, **env):
    body = workload("Deployment", "web", {"image": image, "env": [{"name": k, "value": v} for k, v in env.items()]})
    body["spec"]["replicas"] = replicas
    return body


def secret(**data):
    return manifest("Secret", "login", data=data)


def test_each_thing_that_matters_gives_another_digest():
    update = writing(web(), web("web:1"))
    gone = [Change(Ref.of(web()), "deleted", live={"metadata": {"uid": uid}}) for uid in "ab"]
    plans = [
        shown(update),
        shown(update, Access.to("https://other.example:6443")),
        shown(update, replace(CLUSTER, ca=b"another cluster behind the same tunnel")),
        shown(writing(web("web:3"), web("web:1"))),
        *(shown(writing(web(f"web:{tag}@sha256:{ONE}"), web("web:1"))) for tag in "23"),
        shown(writing(web(), web("web:1-hotfix"))),
        shown(writing(web(), web("web:1", replicas=5))),
        shown(writing(web(), web("web:1", STRAY="x"))),
        shown(replace(update, losses=[Loss("volume-1", "It goes.")])),
        shown(replace(update, deeds=["A dump is restored."])),
        shown(writing(web())),
        shown(writing(web(MODE="fast"))),
        shown(writing(secret(a="1"))),
        shown(writing(secret(b="1"))),
        shown(writing(secret(a="1", b="2"), secret(a="1", b="1"))),
        shown(writing(secret(a="2", b="1"), secret(a="1", b="1"))),
        *(shown(Plan(removals=[each])) for each in gone),
        shown(Plan(other_work=True)),
        shown(Plan()),
    ]
    assert len({plan["plan_digest"] for plan in plans}) == len(plans)
    assert [plan["changed"] for plan in plans] == [True] * (len(plans) - 1) + [False]


def test_what_is_not_written_leaves_the_digest_alone():
    scaled = writing(web(replicas=7), web("web:1", replicas=7))
    scaled.changes[0].live["status"] = {"readyReplicas": 3}
    first, second = shown(writing(web(), web("web:1"))), shown(scaled, replace(CLUSTER, context="read-only"))
    assert first["plan_digest"] == second["plan_digest"]
    assert first["restarts"] == ["Deployment web"] and shown(writing(web(replicas=2), web()))["restarts"] == []


def annotated(body, name, value):
    body["metadata"]["annotations"] = {name: value}
    return body


@pytest.mark.parametrize(
    "plan_with",
    [
        lambda value: writing(secret(token=value)),
        lambda value: writing(secret(token="new"), secret(token=value)),
        lambda value: writing(secret(), annotated(secret(), "other.tool/copy", value)),
        lambda value: writing(annotated(web(), LAST_APPLIED, "{}"), annotated(web(), LAST_APPLIED, value)),
        lambda value: writing(annotated(web(), "checksum/secret", value)),
        lambda value: writing(annotated(web(), PATCHED, value)),
        lambda value: writing(annotated(web(), PATCHED_CONFIG, value)),
        lambda value: writing(web(DB_PASSWORD=value)),
        lambda value: writing(web(HTTPS_PROXY=f"user:{value}@proxy:3128")),
        lambda value: writing(web(MODE="new"), web(MODE=value)),
        lambda value: writing(web(HTTPS_PROXY=f"http://user:{value}@proxy:3128")),
        lambda value: writing(manifest("ConfigMap", "db", data={"dsn": f"host=db password={value}"})),
    ],
)
def test_a_plan_tells_nothing_of_a_secret(plan_with):
    first, second = (shown(plan_with(value)) for value in ("canary", "another"))
    assert first == second and "canary" not in json.dumps(first)


def test_a_setting_from_a_secret_variable_is_masked_and_still_approved():
    first, second = (
        shown(writing(web(f"{value}/web:2"), deeds=[f"It calls {value}."]), hidden=[value])
        for value in ("canary", "another")
    )
    assert first.pop("plan_digest") != second.pop("plan_digest")
    assert first == second and "canary" not in json.dumps(first)


def expected(value):
    variables = Input({"agentinfra_expect_plan": value})
    options = ReviewOptions.read(variables)
    variables.finish()
    return options.expected


@pytest.mark.parametrize(
    "value",
    [[ONE, TWO], f"{ONE},{TWO}", f" {ONE.upper()} , {TWO}\r\n", json.dumps([ONE, TWO]), [f"{ONE}, {TWO} ", ""]],
)
def test_digests_are_taken_as_people_paste_them(value):
    assert expected(value) == (ONE, TWO)


@pytest.mark.parametrize("value", ["", " ", ",", [], "[]", [""], [None], ONE[:12], f"Plan digest: {ONE}", False, 7, {}])
def test_a_blank_or_broken_digest_approves_nothing(value):
    with pytest.raises(Failure, match="agentinfra_expect_plan"):
        expected(value)
    assert expected(None) == ()


def test_names_stay_text_in_markdown_and_in_the_terminal():
    name = "a|b ``` `x` <img src=x> *y* [z](u) @team\n# Heading\x1b[2J\n```"
    plan = shown(
        writing(manifest("Role", name), deeds=[name], losses=[Loss("`", name)]), replace(CLUSTER, context=name)
    )
    tokens = MarkdownIt().parse(as_markdown(name, [plan], complete=True))
    assert [token.tag for token in tokens if token.type == "heading_open"] == ["h1", "h2", "h3", "h3"]
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text", "code_inline"}
    escaped = name.encode("unicode_escape").decode()
    assert sum(escaped in child.content for child in inline if child.type == "code_inline") == 4
    assert [token.content for token in tokens if token.type == "fence"] == [f"+ create Role {escaped}\n"]
    assert len(as_text(plan).splitlines()) == 8 and "\x1b" not in as_text(plan)


def test_a_hosts_files_stay_in_the_folder_and_a_bad_folder_is_named(tmp_path):
    for host in ("..", "../a/b"):
        RunPlans(host, tmp_path / "plans").begin()
    assert {path.parent.parent for path in tmp_path.rglob("plan.md")} == {tmp_path / "plans"}
    (tmp_path / "file").touch()
    with pytest.raises(Failure, match=r"agentinfra_plan_path: cannot write .* Not a directory"):
        RunPlans("host", tmp_path / "file").begin()


def test_a_new_order_in_a_pod_template_is_a_restart():
    plan = shown(writing(web(A="1", B="2"), web(B="2", A="1")))
    assert plan["restarts"] == ["Deployment web"] and plan["changes"][0]["fields"] == ["spec.template"]
