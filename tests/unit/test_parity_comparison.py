"""The comparison behind the parity tests notices what would make a pod differ."""

import copy

import pytest

from tests.harness.jr2.cases import case_objects, mismatches

HARNESS = next(body for body in case_objects("full", "expected") if body["kind"] == "StatefulSet")
CHECK_POD = next(body for body in case_objects("full", "check-pod") if body["kind"] == "Pod")


@pytest.mark.parametrize("expected", [HARNESS, CHECK_POD], ids=["template", "pod"])
@pytest.mark.parametrize(
    ("edit", "found"),
    [
        (lambda pod: pod.update(dnsPolicy="ClusterFirst"), None),
        (lambda pod: pod.update(hostNetwork=True), "hostNetwork is not expected"),
        (lambda pod: pod.update(hostUsers=False), "hostUsers is not expected"),
        (lambda pod: pod["containers"][0]["securityContext"].update(privileged=True), "privileged is not expected"),
        (lambda pod: pod.pop("automountServiceAccountToken"), "automountServiceAccountToken is missing"),
    ],
)
def test_only_the_servers_defaults_pass(expected, edit, found):
    actual = copy.deepcopy(expected)
    edit(actual["spec"].get("template", actual)["spec"])
    assert [line.rpartition("/")[2] for line in mismatches(expected, actual)] == ([found] if found else [])
