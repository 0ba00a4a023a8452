import json
import re
from pathlib import Path

import pytest

from tests.harness.cluster import why_no_nodes
from tests.harness.doubles import KIT
from tests.harness.jr2.instance import ON_NODES
from tests.harness.programs.kind import working_kind
from tests.harness.scenarios import molecule


@pytest.mark.skipif(bool(why_no_nodes()), reason=str(why_no_nodes()))
def test_the_kind_scenario_makes_converges_and_removes_a_cluster_on_which_the_default_one_agrees(tmp_path):
    variables = tmp_path / "vars.json"
    variables.write_text(
        json.dumps({**ON_NODES, "jr2_kit_path": str(KIT), "agentinfra_skip_checks": ["kubernetes_version"]})
    )
    doubles = {"MOLECULE_VARS": str(variables)}
    with working_kind(tmp_path) as kind:
        output = molecule(tmp_path, "test", "--scenario-name=kind", "--destroy=never", **doubles)
        assert re.search(r"\b7 passed", output), output
        (cluster,) = kind.clusters.values()

        mark = cluster.audit.mark()
        molecule(tmp_path, "converge", MOLECULE_KUBECONFIG=str(cluster.kubeconfig), **doubles)
        assert cluster.audit.requests(since=mark) and not cluster.audit.writes(since=mark)

        molecule(tmp_path, "destroy", "--scenario-name=kind")
        assert kind.clusters == {}
    (_, kubeconfig), _ = kind.calls
    assert kind.calls == [("create", kubeconfig), ("delete", kubeconfig)]
    assert Path(kubeconfig).is_relative_to(tmp_path / "ansible"), "kind would edit the user's own kubeconfig"
