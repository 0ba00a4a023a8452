"""The verified source, and the protos that are compiled from it."""

import subprocess
import zlib
from dataclasses import replace

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._core.errors import Failure
from ansible_collections.agentinfra.kube.plugins.module_utils._core.inputs import Input
from ansible_collections.agentinfra.kube.plugins.module_utils._upstream import schema
from ansible_collections.agentinfra.kube.plugins.module_utils._upstream.outline import differences
from ansible_collections.agentinfra.kube.plugins.module_utils._upstream.source import (
    AX,
    SUBSTRATE,
    open_source,
    read_pin,
)

from tests.harness.doubles.ateapi import PROTO, PROTO_PATH, compile_proto, make_repository

FILES = {PROTO_PATH: PROTO, "manifests/a.yaml": "a", "manifests/deep/b.yaml": "b" * 200_000, "manifests/c.txt": "c"}


@pytest.fixture
def pin(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    commit, tree = make_repository(tmp_path / "my source", FILES)
    return replace(SUBSTRATE, location=str(tmp_path / "my source"), commit=commit, tree=tree)


def git(pin, *arguments):
    return subprocess.run(["git", "-C", pin.location, *arguments], check=True, capture_output=True, text=True).stdout


def manifests(pin):
    with open_source(pin) as source:
        return {path: content.decode() for path, content in source.files("manifests", ".yaml").items()}


def test_files_come_from_the_commit_whatever_the_work_tree_and_refs_say(pin, tmp_path, monkeypatch):
    later, _ = make_repository(tmp_path / "my source", {"manifests/a.yaml": "later"})
    git(pin, "replace", pin.commit, later)
    git(pin, "clone", "--bare", ".", tmp_path / "bare.git")
    (tmp_path / "my source/manifests/dirty.yaml").write_text("dirty")
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "elsewhere"))
    wanted = {path: text for path, text in FILES.items() if path.endswith(".yaml")}
    assert manifests(pin) == manifests(replace(pin, location=str(tmp_path / "bare.git"))) == wanted


@pytest.mark.parametrize("source", ["file://{}", "{}"])
def test_the_users_git_settings_do_not_keep_the_source_from_being_read(pin, tmp_path, monkeypatch, source):
    git(pin, "clone", "--bare", ".", tmp_path / "bare.git")
    (tmp_path / "gitconfig").write_text("[safe]\nbareRepository = explicit\n[init]\ndefaultObjectFormat = sha256\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_DEFAULT_HASH", "sha256")
    assert manifests(replace(pin, location=source.format(tmp_path / "bare.git")))["manifests/a.yaml"] == "a"


def test_a_wrong_commit_or_tree_shows_both_hashes(pin):
    with pytest.raises(Failure, match=f"commit {'1' * 40}; its HEAD is {pin.commit}"):
        manifests(replace(pin, commit="1" * 40))
    with pytest.raises(Failure, match=f"has the tree {pin.tree}, but substrate_tree is {'2' * 40}"):
        manifests(replace(pin, tree="2" * 40))


@pytest.mark.parametrize("prefix", ["substrate_", ""])
def test_another_commit_needs_its_tree_where_the_pin_has_one(pin, prefix):
    given = Input({f"{prefix}source": pin.location, f"{prefix}commit": pin.commit})
    with pytest.raises(
        Failure, match=f"^{prefix}commit is set, so {prefix}tree is required too.* {pin.tree}"
    ) as raised:
        manifests(read_pin(given, SUBSTRATE, prefix))
    assert SUBSTRATE.tree not in str(raised.value)
    assert manifests(read_pin(given, AX, prefix))


@pytest.mark.parametrize(
    ("default", "path"), [(SUBSTRATE, "api/ateapi/v1/ateapi.proto"), (AX, "pkg/apis/v1/ax.proto")], ids=["1.0", "ax"]
)
def test_a_source_of_a_later_layout_is_too_new_with_or_without_its_tree(tmp_path, default, path):
    def given(commit, tree=""):
        values = {"source": str(tmp_path), "commit": commit, "tree": tree}
        return read_pin(Input({default.prefix + name: value for name, value in values.items()}), default)

    commit, tree = make_repository(tmp_path, {path: PROTO})
    for pin in (given(commit), given(commit, tree)):
        with pytest.raises(Failure, match=f"{commit} is too new for this collection.* Set {default.prefix}commit"):
            manifests(pin)
    assert manifests(given(*make_repository(tmp_path, {default.proto: PROTO}))) == {}


def test_a_damaged_object_is_noticed(pin, tmp_path):
    name = git(pin, "rev-parse", "HEAD:manifests/a.yaml").strip()
    stored = tmp_path / "my source/.git/objects" / name[:2] / name[2:]
    stored.unlink()
    stored.write_bytes(zlib.compress(b"blob 1\0x"))
    with pytest.raises(Failure, match="does not match its hash"):
        manifests(pin)


@pytest.mark.parametrize("protocol", ["0", "2"])
def test_a_url_is_fetched_once_even_from_a_server_that_gives_only_branches(pin, tmp_path, monkeypatch, protocol):
    for name, value in {"COUNT": "1", "KEY_0": "protocol.version", "VALUE_0": protocol}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    make_repository(tmp_path / "my source", {"manifests/a.yaml": "later"})
    remote = replace(pin, location=f"file://{pin.location}")
    with pytest.raises(Failure, match="does not have Substrate's commit"):
        manifests(replace(remote, commit="1" * 40))
    assert manifests(remote)["manifests/a.yaml"] == "a"
    (tmp_path / "my source").rename(tmp_path / "gone")
    assert manifests(remote)["manifests/a.yaml"] == "a"


def test_a_source_that_is_not_there_says_what_to_set_and_hides_its_password(pin, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for location in ("http://me:hunter2@127.0.0.1:9/x.git", str(tmp_path / "none"), str(tmp_path)):
        with pytest.raises(Failure, match="substrate_source") as raised:
            manifests(replace(pin, location=location))
        assert "hunter2" not in str(raised.value)


def test_descriptors_are_compiled_once_and_a_damaged_cache_is_mended(pin, tmp_path, monkeypatch):
    compiled, compile_for_real = [], schema._compile
    monkeypatch.setattr(schema, "_compile", lambda *given: compiled.append(1) or compile_for_real(*given))
    with open_source(pin) as source:
        identities = {schema.load_schema(source, PROTO_PATH).identity for _ in range(2)}
        assert len(compiled) == 1
        (cached,) = (tmp_path / "cache/agentinfra-kube/descriptors").iterdir()
        cached.write_bytes(cached.read_bytes()[:32])
        assert identities == {schema.load_schema(source, PROTO_PATH).identity}
        with pytest.raises(Failure, match="Is it Substrate's source"):
            schema.load_schema(source, schema.AX_PROTO)


@pytest.mark.parametrize(
    ("old", "new", "place", "addition"),
    [
        ("string image = 2;", "string picture = 2;", "field ateapi.Container 2", False),
        ("string image = 2;", "bytes image = 2;", "field ateapi.Container 2", False),
        ("string image = 2;", "repeated string image = 2;", "field ateapi.Container 2", False),
        ("string image = 2;", "string image = 2; bool tty = 20;", "field ateapi.Container 20", True),
        ("MICROVM = 2", "KATA = 2", "value ateapi.SandboxClass 2", False),
        ("(GetTagRequest) returns (Tag)", "(GetTagRequest) returns (stream Tag)", "rpc ateapi.Control/GetTag", False),
    ],
)
def test_identity_follows_meaning(old, new, place, addition):
    first = schema.Schema(compile_proto())
    second = schema.Schema(compile_proto(PROTO.replace(old, new)))
    assert [(each.place, each.is_addition) for each in differences(first.outline, second.outline)] == [
        (place, addition)
    ]
    assert first.identity != second.identity


def test_identity_ignores_comments_options_order_and_the_files_name():
    text = PROTO.replace(
        "string name = 1;\n  string image = 2;", "string image = 2 [deprecated = true]; string name = 1;"
    )
    other = compile_proto(f'{text}\n// A comment.\noption go_package = "x";', "other.proto")
    assert text != PROTO and schema.Schema(other).identity == schema.Schema(compile_proto()).identity
