"""An unchanged site.yml with one record and with 200, against the doubles on loopback."""

import tempfile

from tests.harness.cluster import ControlPlane
from tests.harness.doubles.ateapi import local_ateapi
from tests.harness.doubles.ax import local_ax
from tests.harness.registration.documents import gateway, model, template, workspace
from tests.harness.registration.sources import source_variables

from .timing import Bench

CASES = {
    "1 template": {"registration_actor_templates": [template()]},
    "200 templates": {"registration_actor_templates": [template(f"t{number}") for number in range(200)]},
    "1 AX record": {"registration_ax": [model()]},
    "200 AX records": {
        "registration_ax": [(workspace, gateway, model)[number % 3](f"r{number}") for number in range(200)]
    },
}


def main() -> bool:
    with (
        ControlPlane() as cluster,
        tempfile.TemporaryDirectory() as scratch,
        local_ateapi(cluster) as api,
        local_ax() as ax,
    ):
        bench = Bench(cluster, scratch)
        servers = source_variables(bench.scratch / "source")
        servers |= {"registration_substrate_endpoint": api.endpoint, "registration_ax_endpoint": ax.endpoint}
        api.add_atespace(name="billing")
        api.add_worker(name="worker-1")
        runs = {}
        for label, listed in CASES.items():
            owner = label.replace(" ", "-")
            runs[label] = bench.site(owner, {**servers, **listed, "registration_owner": owner})
        one_template, templates, one_record, records = bench.medians("Registration, unchanged", runs)
    bench.goal("200 templates against one", templates.seconds / one_template.seconds, at_most=2)
    bench.goal("200 AX records against one", records.seconds / one_record.seconds, at_most=2)
    return bench.missed
