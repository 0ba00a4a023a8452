"""A name that is not a variable draws a warning, and is refused where it could send a run to the wrong cluster."""

import pytest
import yaml
from ansible_collections.agentinfra.kube.plugins.module_utils._core.variables import OUTPUTS
from ansible_collections.agentinfra.kube.plugins.plugin_utils._unknown_names import PREFIXES, unknown_names

from tests.harness.playbooks import ROOT, Ansible


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("jr2_anything", ""),
        ("substrate_anything", ""),
        ("registration_host", ""),
        ("agentinfra_team", ""),
        ("agentinfra_cost", ""),
        ("jr2_hosts", ""),
        ("jr2_storage_sise", "jr2_storage_size"),
        ("substrate_workerPools", "substrate_worker_pools"),
        ("registration_onwer", "registration_owner"),
        ("jr2_timeout", "agentinfra_timeout"),
        ("agentinfra_contxt", "agentinfra_context"),
        ("agentinfra_kube_context", "agentinfra_context"),
        ("agentinfra_kube_config", "agentinfra_kubeconfig"),
        ("agentinfra_kubeconfig_path", "agentinfra_kubeconfig"),
        ("agentinfra_cluster_id", "agentinfra_cluster_uid"),
        ("agentinfra_host", "agentinfra_hosts"),
        ("substrate_kubeconfig", "agentinfra_kubeconfig"),
        ("agent_infra_context", "agentinfra_context"),
        ("AGENTINFRA_CONTEXT", "agentinfra_context"),
    ],
)
def test_an_unknown_name_is_found_with_what_it_nearly_is(name, meant):
    assert unknown_names([name, "jr2_name"]) == {name: meant}


def test_other_peoples_names_are_left_alone():
    assert unknown_names(["my_agentinfra_context", "ansible_host", "kubeconfig", "__substrate_round", "site_jr2"]) == {}


def names_set_in(node):
    if isinstance(node, list):
        for item in node:
            yield from names_set_in(item)
    elif isinstance(node, dict):
        for key, value in node.items():
            if key in ("register", "loop_var", "index_var"):
                yield value
            elif key in ("vars", "ansible.builtin.set_fact"):
                yield from value
            elif key == "ansible.builtin.set_stats":
                yield from value["data"]
            yield from names_set_in(value)


def keys_in(node):
    if isinstance(node, dict):
        yield from map(str, node)
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from keys_in(child)


def documents(*patterns):
    return [list(yaml.load_all(path.read_text(), yaml.BaseLoader)) for each in patterns for path in ROOT.glob(each)]


def test_the_names_that_our_own_tasks_set_are_known():
    ours = set(names_set_in(documents("playbooks/**/*.yml", "roles/*/tasks/**/*.yml")))
    # The actions publish these two themselves.
    assert {name for name in ours if name.startswith(PREFIXES)} | {
        "agentinfra_results",
        "agentinfra_plan_digests",
    } == OUTPUTS
    assert unknown_names(ours) == {}


def test_the_examples_draw_no_warning():
    found = documents("examples/*.yml", "examples/*/*.yml", "molecule/*/*.yml")
    assert unknown_names({*keys_in(found), *names_set_in(found)}) == {}


ROLE_MODULES = {
    "jr2_converge": {"step": "plan"},
    "jr2_status_info": {},
    "jr2_teardown": {},
    "jr2_pack": {},
    "substrate_converge": {},
    "substrate_status_info": {},
    "substrate_move": {"direction": "rollback"},
    "substrate_teardown": {},
    "registration_converge": {},
    "registration_status_info": {},
    "registration_teardown": {},
}


def attempt(name, module, arguments, **variables):
    return {"name": name, f"agentinfra.kube.{module}": arguments, "vars": variables, "ignore_errors": True}


def test_a_misspelt_cluster_is_refused_only_while_the_real_variable_is_unset(tmp_path):
    tasks = [attempt(module, module, arguments) for module, arguments in ROLE_MODULES.items()]
    tasks += [
        attempt("blank", "jr2_teardown", {}, agentinfra_context="{{ '' }}"),
        attempt("hosts", "jr2_teardown", {}, agentinfra_context="a", agentinfra_host="b", agentinfra_hosts=None),
        attempt("set", "jr2_status_info", {}, agentinfra_context="prod"),
        attempt("no cluster", "jr2_kit_push", {}),
    ]
    # The unknown name's value is never resolved.
    variables = {"agentinfra_contxt": "prod", "jr2_anything": "{{ undefined_here }}"}
    played = Ansible(tmp_path).run(tasks, {**variables, "agentinfra_kubeconfig": str(tmp_path / "missing")})
    messages = {result["task"]: result["msg"] for result in played.results}
    refused = {task for task, message in messages.items() if "wrong cluster, so nothing was changed" in message}
    assert refused == {*ROLE_MODULES, "blank", "hosts"}
    assert "Did you mean agentinfra_context?" in messages["jr2_teardown"]
    assert "Did you mean agentinfra_hosts?" in messages["hosts"]
    assert "jr2_name: is required" in messages["set"]
    assert played.text.count("jr2_anything is not a variable of agentinfra.kube, and is ignored.") == 1
    assert "agentinfra_contxt is not a variable of agentinfra.kube, and is ignored. Did you mean" in played.text


def test_a_validated_role_takes_survey_answers_and_a_later_layer_does_not_warn_again(tmp_path):
    include = {"ansible.builtin.include_role": {"name": "agentinfra.kube.jr2", "tasks_from": "status"}}
    tasks = [
        {"block": [include], "ignore_errors": True},
        attempt("layer", "jr2_converge", {"step": "held_pki", "run": {"pending": []}}, jr2_anything=1, jr2_env=""),
    ]
    answers = {"agentinfra_kubeconfig": str(tmp_path / "missing"), "agentinfra_timeout": "", "jr2_operator_manage": ""}
    played = Ansible(tmp_path).run(tasks, answers)
    assert "The arg spec validation passed" in [result.get("msg") for result in played.results]
    assert "jr2_name: is required" in played.last["msg"]
    assert "jr2_anything" not in played.output
