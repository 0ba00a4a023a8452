"""Whether one version can follow another, and what is compared before and after."""

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.guards.busy_pools import awake_on, paused_on
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.guards.compatibility import (
    database_change,
    migration_changes,
    proto_changes,
)
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.live.migrations import breaking_statements
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.move.census import compare, of_records
from ansible_collections.agentinfra.kube.plugins.module_utils._upstream.schema import Schema
from ansible_collections.agentinfra.kube.plugins.module_utils._upstream.substrate_records import (
    Actor,
    Name,
    Tag,
    Worker,
)

from tests.harness.doubles.ateapi import PROTO, compile_proto

FIRST = {"000001_a.sql": "-- +goose Up\nCREATE TABLE a (x int);\n-- +goose Down\nDROP TABLE a;"}


def actor(name, state="SUSPENDED", uid="1", pod="", nodes=(), snapshot="s3://b/x", volumes=("disk",)):
    return Actor(Name("s", name), uid, Name("s", "t"), state, "w", "pool", pod, "n1", nodes, snapshot, volumes)


@pytest.mark.parametrize(
    ("edits", "names"),
    [
        ({"string quantity = 2;": "string quantity = 2; bool exact = 3;"}, []),
        ({"wakeup_probe": "readyz", "ContainerWakeupProbe": "ContainerReadyz", "HTTPGetAction": "Get"}, []),
        ({"ACTOR_STATE_PAUSED": "ACTOR_STATE_RESTING"}, []),
        ({"string quantity = 2;": "int64 quantity = 2;"}, ["ateapi.Limits.2"]),
        ({"string quantity = 2;": "repeated string quantity = 2;"}, ["ateapi.Limits.2"]),
        ({"string quantity = 2;": "string quantity = 3;"}, ["ateapi.Limits.2"]),
        ({"HTTPGetAction": "Get", "int32 port = 2": "string port = 2"}, ["ateapi.HTTPGetAction.2"]),
        ({"GetTagRequest": "ReadTagRequest"}, []),
        ({"ACTOR_STATE_REVERTING = 9;": "ACTOR_STATE_NEW = 9; ACTOR_STATE_REVERTING = 20;"}, ["ateapi.ActorState.9"]),
        ({"string quantity = 2;": "string unit = 2; string quantity = 3;"}, ["ateapi.Limits.2"]),
        ({"ACTOR_STATE_REVERTING = 9;": ""}, ["ateapi.ActorState.9"]),
        ({"rpc GetTag(GetTagRequest) returns (Tag);": ""}, ["ateapi.Control/GetTag"]),
    ],
)
def test_only_what_changes_a_stored_records_meaning_is_incompatible(edits, names):
    text = PROTO
    for old, new in edits.items():
        text = text.replace(old, new)
    assert text != PROTO
    outlines = (Schema(compile_proto(proto)).outline for proto in (PROTO, text))
    assert [found.name for found in proto_changes(*outlines)] == names


def test_a_change_of_kind_or_of_what_a_field_excludes_is_named():
    old = "message M { E e = 1; oneof a { string x = 2; } oneof b { string y = 3; } } message E {}"
    new = "message M { E e = 1; oneof a { string x = 2; string y = 3; } } enum E { NONE = 0; }"
    outlines = (Schema(compile_proto(f'syntax = "proto3"; package p; {text}')).outline for text in (old, new))
    found = {each.name: each.difference for each in proto_changes(*outlines)}
    assert found.keys() == {"p.E", "p.M.1", "p.M.2", "p.M.3"}
    assert found["p.E"] == "type p.E: message in the installed version, enum in the new one"


@pytest.mark.parametrize(
    ("statement", "breaks"),
    [
        ("CREATE TABLE b (x int NOT NULL, renamed text)", False),
        ("ALTER TABLE a ADD COLUMN y numeric(4, 2) NOT NULL DEFAULT 0, ADD z text", False),
        ("ALTER TABLE a ALTER x DROP NOT NULL", False),
        ("DROP INDEX i -- DROP TABLE a", False),
        ("ALTER TABLE a ADD y int DEFAULT 0, ADD z int NOT NULL", True),
        ("alter table a\n  drop x", True),
        ("ALTER TABLE a RENAME x TO y", True),
        ("ALTER TABLE a ALTER COLUMN x TYPE text", True),
        ("ALTER TABLE a ALTER x SET NOT NULL", True),
        ("DROP TABLE a", True),
        ("TRUNCATE a", True),
    ],
)
def test_statements_that_an_older_server_cannot_live_with(statement, breaks):
    assert bool(list(breaking_statements(f"-- +goose Up\n{statement};\n-- +goose Down\nDROP TABLE b;"))) == breaks


@pytest.mark.parametrize(
    ("applied", "files", "said"),
    [
        (FIRST, {"000001_renamed.sql": "/* tidied */ CREATE  TABLE a (x int);"}, ""),
        (FIRST, {**FIRST, "000002_b.sql": "CREATE TABLE b ();"}, ""),
        ({**FIRST, "000002_b.sql": "CREATE TABLE b ();"}, FIRST, ""),
        (FIRST, {"000001_a.sql": "CREATE TABLE a (x text);"}, "rewritten: - CREATE TABLE a (x int) + CREATE"),
        (FIRST, {"000002_squashed.sql": "CREATE TABLE a (x int);"}, "has dropped it"),
        (FIRST, {**FIRST, "000002_b.sql": "DROP TABLE a;"}, "keeps serving"),
        ({**FIRST, "000002_b.sql": "DROP TABLE a;"}, FIRST, "does not know it, and it breaks the earlier schema"),
        ({"000003_c.sql": ""}, {**FIRST, "000003_c.sql": ""}, "numbered before"),
    ],
)
def test_migration_files_are_compared_by_their_statements(applied, files, said):
    found = [change.difference for change in migration_changes(applied, files)]
    assert len(found) == bool(said)
    assert said in "".join(found)


def test_another_major_version_of_postgresql_is_incompatible():
    assert not list(database_change("postgres:18-alpine@sha256:a", "mirror:5000/postgres:18.2@sha256:b"))
    assert not list(database_change("mirror:5000/postgres@sha256:a", "postgres:18"))
    assert [found.name for found in database_change("postgres:18-alpine", "postgres:19")] == ["postgres"]


def test_a_census_finds_what_is_missing_replaced_or_newly_crashed():
    before = [actor(name) for name in ("kept", "gone", "anew", "hurt", "bare")]
    before += [actor("dead", "CRASHED"), actor("woken", "PAUSED", snapshot="", nodes=("n1",))]
    after = [actor("kept"), actor("anew", uid="2"), actor("hurt", "CRASHED"), actor("dead", "CRASHED")]
    after += [actor("bare", snapshot="", volumes=()), actor("woken", "RUNNING", snapshot="")]
    result = compare(of_records(before, {"s/t": "1"}, [Tag(Name("g", "1"), "1", "s3://g")]), of_records(after, {}, []))
    assert result.crashed == ["s/hurt"]
    assert result.missing == [
        *("actor s/anew", "actor s/gone", "template s/t"),
        *("snapshot of actor s/bare", "snapshot of actor s/gone", "snapshot of tag g/1"),
        *("volume disk of actor s/bare", "volume disk of actor s/gone"),
    ]
    assert result.lines()[0] == "actors: 5 of 7 retained, 6 observed now"
    assert "workspaces: not observed" in result.lines()


def test_a_workers_own_count_blocks_even_if_the_listing_missed_its_actor():
    workers = [Worker(pod, "w", "pool", pod, pod, "n1", "gvisor", {}, "DRAINING", 1) for pod in ("p1", "p2")]
    actors = [actor("a", "RUNNING", pod="p1"), actor("b", "PAUSED", nodes=("n1",)), actor("c", nodes=("n1",))]
    assert [(found.actor, found.pod) for found in awake_on(workers, actors)] == [("s/a", "w/p1"), ("", "w/p2")]
    assert [found.actor for found in paused_on("n1", actors)] == ["s/b"]
    assert paused_on("n2", actors) == []
