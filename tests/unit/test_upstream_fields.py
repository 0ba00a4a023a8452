"""Protos that lack a field or an RPC. Only a caller that uses it may fail, and that one must."""

import contextlib
import functools
from types import SimpleNamespace

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._core.errors import Failure
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.objects import Ref
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.guards.busy_pools import (
    paused_on,
    refuse_if_occupied,
)
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.live.retained import read_retained
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.move.census import of_records
from ansible_collections.agentinfra.kube.plugins.module_utils._upstream import substrate
from ansible_collections.agentinfra.kube.plugins.module_utils._upstream.schema import Schema, UnknownShape
from google.protobuf import descriptor_pb2, json_format

from tests.harness.doubles.ateapi import compile_proto

WHOLE = Schema(compile_proto())
POOL = Ref("ate.dev/v1alpha1", "WorkerPool", "general", "workers")
PLACE = {"worker_namespace": "workers", "worker_pool": "general", "worker_pod": "p1", "node_name": "n1"}
STATUS = {"state": "ACTOR_STATE_RUNNING", "worker_assignment": PLACE, "actor_volumes": [{"storage_volume_id": "d"}]}
STATUS |= {"external_snapshot": {"actor_template_uid": "old"}, "current_actor_template_uid": "new"}
PAUSED = {"state": "ACTOR_STATE_PAUSED", "local_snapshot_info": {"node_vms_with_local_snapshots": ["n1"]}}
REPLIES = {
    "ListWorkers": {"workers": [{"metadata": {"name": "w1"}, **PLACE, "status": {"allocated": {"actors": 1}}}]},
    "ListActors": {
        "actors": [
            {"metadata": {"atespace": "a", "name": name}, "status": status}
            for name, status in (("busy", STATUS), ("dozing", PAUSED))
        ]
    },
    "ListTags": {"tags": [{"metadata": {"atespace": "a", "name": "t"}}]},
    "ListActorTemplates": {},
}
# What upstream's build of August lacks, of all that is read here.
AUGUST = (
    *("Control.ListTags", "WorkerAssignment.node_name", "WorkerStatus.capacity", "WorkerStatus.allocated"),
    *("ActorStatus.external_snapshot", "ActorStatus.current_actor_template_uid"),
)


@functools.cache
def without(*places):
    files = descriptor_pb2.FileDescriptorSet.FromString(WHOLE.descriptor_set)
    owners = {each.name: each.field for each in files.file[-1].message_type}
    owners |= {each.name: each.method for each in files.file[-1].service}
    for owner, name in (place.split(".") for place in places):
        owners[owner].remove(next(each for each in owners[owner] if each.name == name))
    return Schema(files.SerializeToString())


def client(*lacking):
    def call(path, *_):
        rpc = path.rpartition("/")[2]
        return json_format.ParseDict(REPLIES[rpc], WHOLE.rpc(substrate.SERVICE, rpc)[1]()).SerializeToString()

    channel = SimpleNamespace(title="Substrate", call=call)
    return substrate.Substrate(channel, without(*lacking), substrate.SERVICE, substrate.INSTALLER)


def run_with(api, restoring=""):
    pod = {"metadata": {"name": "p1", "namespace": "workers", "labels": {"ate.dev/worker-pool": "general"}}}
    pod |= {"spec": {"nodeName": "n1"}, "status": {"phase": "Running"}}
    return SimpleNamespace(
        substrate=lambda: contextlib.nullcontext(api),
        cluster=SimpleNamespace(find=lambda _version, kind, *_, **__: [pod] if kind == "Pod" else []),
        task=SimpleNamespace(result={}),
        record=SimpleNamespace(restoring=restoring),
    )


def edit_the_pool(api, restoring=""):
    with pytest.raises(Failure) as refusal:
        refuse_if_occupied(run_with(api, restoring), [POOL], "The edit")
    return str(refusal.value)


def test_during_a_restore_the_advice_does_not_count_on_the_controller():
    api = client("Control.ListActors")
    assert "scale those pools to 0" in edit_the_pool(api)
    assert "scale those pools and their Deployments to 0" in edit_the_pool(api, restoring="a backup")


@pytest.mark.parametrize(
    "lacking",
    [
        AUGUST,
        ("Actor.actor_template", "ActorStatus.actor_volumes", "WorkerAssignment.worker_pool", "Tag.status"),
        ("Worker.labels", "Worker.sandbox_class", "ResourceMetadata.uid", "ExternalVolume.storage_volume_id"),
        ("Control.ListWorkerActorAssignments", "Control.GetTag"),
    ],
)
def test_what_no_guard_uses_may_be_absent(lacking):
    api = client(*lacking)
    assert "it would crash a/busy (RUNNING in pod workers/p1 on node n1)" in edit_the_pool(api)
    assert [found.actor for found in paused_on("n1", api.actors())] == ["a/dozing"]
    assert [worker.actors for worker in api.workers()] == [1]
    assert read_retained(run_with(api)).actors == ["a/busy", "a/dozing"]
    assert set(of_records(api.actors(), {}, api.tags())["actors"]) == {"a/busy", "a/dozing"}
    substrate.require_guards_of_a_move(api.schema)


@pytest.mark.parametrize(
    "lacking",
    [
        "WorkerAssignment.worker_pod",
        "ActorStatus.worker_assignment",
        "Worker.worker_pod",
        "Control.ListActors",
        "Control.DrainWorker",
    ],
)
def test_what_a_guard_uses_is_named_in_a_refusal_with_safe_advice(lacking):
    message = edit_the_pool(client(lacking))
    assert lacking.partition(".")[2] in message and "suspend every actor" in message
    with pytest.raises(UnknownShape, match=lacking.partition(".")[2]):
        substrate.require_guards_of_a_move(without(lacking))


def test_only_a_move_needs_to_know_where_actors_are_paused():
    api = client("ActorStatus.local_snapshot_info")
    assert "it would crash a/busy" in edit_the_pool(api)
    for use in (lambda: paused_on("n1", api.actors()), lambda: substrate.require_guards_of_a_move(api.schema)):
        with pytest.raises(UnknownShape, match="local_snapshot_info"):
            use()


def test_a_caller_can_require_a_field_at_once():
    api = client("Worker.worker_pod_uid")
    assert [worker.pod for worker in api.workers()] == ["p1"]
    with pytest.raises(UnknownShape, match="worker_pod_uid"):
        api.workers("pod_uid")
    with pytest.raises(UnknownShape, match="node_name"):
        client(*AUGUST).actors("node")


def test_an_actors_earlier_template_is_read_from_whichever_field_there_is():
    own, snapshots = "ActorStatus.current_actor_template_uid", "ExternalSnapshot.actor_template_uid"
    found = [client(*lacking).actors()[0].template_uids for lacking in ((), (own,), (snapshots,))]
    assert found == [{"old", "new"}, {"old"}, {"new"}]
    with pytest.raises(UnknownShape, match="actor_template_uid"):
        _ = client(own, snapshots).actors()[0].template_uids
