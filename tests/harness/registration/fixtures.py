import contextlib
import json

import pytest

from tests.harness.doubles.ateapi import local_ateapi, trust_objects
from tests.harness.doubles.ax import local_ax
from tests.harness.registration.rig import Rig
from tests.harness.registration.sources import source_variables


@pytest.fixture(scope="session")
def sources(tmp_path_factory):
    return source_variables(tmp_path_factory.mktemp("source"))


@pytest.fixture(scope="package")
def doubles(control_plane):
    with local_ateapi(control_plane) as api, local_ax() as ax:
        yield api, ax
    # Other tests share the cluster, and would take these for an install.
    control_plane.kubectl("delete", "--filename=-", input="".join(map(json.dumps, trust_objects())))


@pytest.fixture
def rig(control_plane, doubles, sources):
    """Empty servers, but for the atespace `billing` and one worker, and an empty ledger."""
    rig = Rig(control_plane, *doubles, sources)
    rig.reset_servers()
    yield rig
    rig.clear_faults()
    rig.clear_ledger()
    rig.forget_calls()


@pytest.fixture
def only_reads(rig, no_writes):
    """`with only_reads():` fails on a write to the cluster or to either server."""

    @contextlib.contextmanager
    def watching():
        rig.forget_calls()
        with no_writes():
            yield
        assert rig.writes() == []

    return watching
