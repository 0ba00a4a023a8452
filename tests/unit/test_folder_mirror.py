import uuid
from functools import partial

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._core.errors import Failure
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.upstream.mirror import mirror_images

from tests.harness.programs.registry import running_registry, skopeo_environment

BOTH_PLATFORMS = {"amd64": "hello on amd64", "arm64": "hello on arm64"}
mirror = partial(mirror_images, check=False, source_tls_verify=False, target_tls_verify=False)


def registry_fixture(**options):
    @pytest.fixture(scope="module")
    def registry(tmp_path_factory):
        with running_registry(tmp_path_factory.mktemp("registry"), **options) as running:
            yield running

    return registry


source, target, private = registry_fixture(), registry_fixture(), registry_fixture(login=True)


@pytest.fixture(autouse=True)
def skopeo(tmp_path, monkeypatch):
    for name, value in skopeo_environment(tmp_path).items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def name():
    return f"kit/{uuid.uuid4().hex}"


@pytest.fixture
def digest(source, name):
    return source.push_image(name, "1")


@pytest.fixture
def pair(source, target, name, digest):
    return f"{source.address}/{name}:1", f"{target.address}/{name}:1"


def test_both_platforms_arrive_under_the_same_digest_and_a_rerun_writes_nothing(target, name, digest, pair):
    result = {"source": pair[0], "target": pair[1], "digest": digest}
    assert mirror([pair]) == [result | {"outcome": "created"}]
    assert target.digest(name, "1") == digest
    assert target.pull_image(name, digest) == BOTH_PLATFORMS
    writes = target.writes()
    assert writes
    assert mirror([pair]) == [result | {"outcome": "unchanged"}]
    assert target.writes() == writes


def test_another_image_under_the_tag_is_replaced_but_not_in_check_mode(target, name, digest, pair):
    stale = target.push_image(name, "1", "stale")
    planned = mirror([pair, (pair[0], pair[1] + "0")], check=True)
    assert [each["outcome"] for each in planned] == ["updated", "created"]
    assert (target.digest(name, "1"), target.digest(name, "10")) == (stale, None)
    assert mirror([pair]) == planned[:1]
    assert target.digest(name, "1") == digest


def test_a_pinned_source_is_copied_to_its_tag_even_after_the_tag_has_moved(source, target, name, digest, pair):
    source.push_image(name, "1", "newer")
    assert mirror([(f"{pair[0]}@{digest}", f"{pair[1]}@{digest}")])[0]["digest"] == digest
    assert target.pull_image(name, "1") == BOTH_PLATFORMS


def test_a_target_pinned_to_another_digest_is_refused(pair):
    with pytest.raises(Failure, match="can never be a copy"):
        mirror([(pair[0], f"{pair[1]}@sha256:{'0' * 64}")])


def test_a_missing_source_stops_the_run_before_any_copy(target, name, pair):
    with pytest.raises(Failure, match=":10 does not exist"):
        mirror([pair, (pair[0] + "0", pair[1] + "0")])
    assert target.digest(name, "1") is None


def test_a_refused_login_is_not_an_absent_image(private, name, digest, pair, tmp_path):
    pairs = [(pair[0], f"{private.address}/{name}:1")]
    for authfile in (None, private.write_authfile(tmp_path / "wrong.json", "tester:wrong-password")):
        with pytest.raises(Failure, match=r"Cannot look up .* refused access") as failure:
            mirror(pairs, check=True, authfile=authfile)
        assert "wrong-password" not in str(failure.value)
    assert mirror(pairs, authfile=private.write_authfile(tmp_path / "right.json"))[0]["outcome"] == "created"
    assert private.digest(name, "1") == digest


@pytest.mark.parametrize(("option", "side"), [("source_tls_verify", 0), ("target_tls_verify", 1)])
def test_each_side_needs_tls_unless_told_otherwise(pair, option, side):
    with pytest.raises(Failure, match=f"Cannot look up {pair[side]}. .*TLS verification"):
        mirror([pair], **{option: True})


@pytest.mark.parametrize("form", ["{}", "http://{}:1", "me:hunter2@{}:1", "{}/UPPER:1"])
def test_what_is_not_a_reference_is_refused_without_its_login(target, name, pair, form):
    with pytest.raises(Failure, match="is not an image reference") as failure:
        mirror([(pair[0], form.format(f"{target.address}/{name}"))])
    assert "hunter2" not in str(failure.value)


def test_a_missing_login_file_or_skopeo_is_named(pair, tmp_path, monkeypatch):
    with pytest.raises(Failure, match=r"nothing\.json does not exist"):
        mirror([pair], authfile=tmp_path / "nothing.json")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Failure, match="needs skopeo"):
        mirror([pair])
