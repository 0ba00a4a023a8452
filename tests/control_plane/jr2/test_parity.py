"""site.yml makes the objects that `jr2 up` makes."""

import pytest

from tests.harness.jr2.cases import CASES, case_objects, case_variables, mismatches
from tests.harness.kube import Kube


@pytest.mark.parametrize("case", CASES)
def test_objects_match_and_only_a_real_first_run_writes(case, cluster, ansible, no_writes):
    kube, variables = Kube(cluster, f"parity-{case}"), case_variables(case)
    kube.apply(*case_objects(case, "given"))
    with no_writes():
        assert ansible.run("site.yml", variables, "--check", "--diff").changed
    ansible.run("site.yml", variables)

    expected = case_objects(case, "expected")
    live = kube.get(*(f"{body['kind']}/{body['metadata']['name']}" for body in expected))["items"]
    assert len(live) == len(expected)
    found = {
        f"{want['kind']}/{want['metadata']['name']}": mismatches(want, got)
        for want, got in zip(expected, live, strict=True)
    }
    assert {name: lines for name, lines in found.items() if lines} == {}

    with no_writes():
        assert ansible.run("site.yml", variables).changed == 0
        assert ansible.run("site.yml", variables, "--check").changed == 0


def test_the_cases_hold_98_objects():
    assert sum(len(case_objects(case, "expected")) for case in CASES) == 98
