import http.client
import io
import json
import tarfile
from contextlib import closing

import pytest

from tests.harness.cluster.processes import wait_for
from tests.harness.doubles import local_orchestrator

# jr2's own worked example.
EXAMPLE = [("package.json", b"{}\n"), ("workflows", None), ("workflows/a.ts", b"x")]
EXAMPLE_HASH = "b8cfe8df9d3a"
OTHER_HASH = "0" * 12
SANDBOX_TOKEN = "jr2-instance-harness.Bv2B-P63MqNQlDoQgVrH5UV4_L3Ra21OrCd1jrRYQUw"


def pack(entries, layout=tarfile.PAX_FORMAT, pax_headers=None, **attributes):
    """An entry's content is bytes for a file, None for a directory and text for a link."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=layout, pax_headers=pax_headers) as tar:
        for path, content in entries:
            info = tarfile.TarInfo(path)
            if isinstance(content, bytes):
                info.size = len(content)
            else:
                info.type, info.linkname = tarfile.SYMTYPE if content else tarfile.DIRTYPE, content or ""
            for name, value in attributes.items():
                setattr(info, name, value)
            tar.addfile(info, io.BytesIO(content) if info.size else None)
    return packed.getvalue()


def call(server, method, path, body=None, headers=()):
    with closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=30)) as connection:
        connection.request(method, path, body, dict(headers))
        reply = connection.getresponse()
        return reply.status, json.load(reply) if "json" in reply.headers["content-type"] else reply.read()


def headers(server, digest, token=None, version="0.5.1"):
    bearer = f"Bearer {token or server.publish_token}"
    return {"authorization": bearer, "jr2-kit-version": version, "jr2-assembly-hash": digest}


def put(server, archive, digest=OTHER_HASH, **options):
    return call(server, "PUT", "/assembly", archive, headers(server, digest, **options))


def publish(server, entries):
    """Publish under the hash that the server names when it is given a wrong one."""
    complaint = put(server, pack(entries))[1]["error"]
    return put(server, pack(entries), complaint.removeprefix("the tree's hash is ")[:12])


def status_of(server):
    return call(server, "GET", "/assembly")[1]


@pytest.fixture
def server():
    with local_orchestrator() as started:
        yield started


@pytest.fixture(scope="module")
def refuser():
    with local_orchestrator() as started:
        put(started, pack(EXAMPLE), EXAMPLE_HASH)
        yield started
        assert status_of(started)["current"]["hash"] == EXAMPLE_HASH


def test_publishes_once(server):
    assert status_of(server)["current"] is None
    current = {"hash": EXAMPLE_HASH, "kitVersion": "0.5.1", "workflows": ["a"]}
    held = [{"hash": EXAMPLE_HASH, "kitVersion": "0.5.1", "runs": []}]
    assert put(server, iter([pack(EXAMPLE)]), EXAMPLE_HASH) == (200, {**current, "held": held})
    assert put(server, b"not read", EXAMPLE_HASH) == (200, {**current, "held": held, "unchanged": True})
    assert call(server, "GET", "/healthz") == (200, {"ok": True, "version": "0.5.1", "hash": EXAMPLE_HASH})
    assert [(request["method"], request["status"]) for request in server.requests()] == [
        ("GET", 200),
        ("PUT", 200),
        ("PUT", 200),
    ]


def test_an_assembly_survives_a_restart_but_not_a_new_kit(tmp_path):
    with local_orchestrator(state=tmp_path) as first:
        put(first, pack(EXAMPLE), EXAMPLE_HASH)
    assert (tmp_path / "assemblies" / EXAMPLE_HASH / "workflows/a.ts").read_text() == "x"
    with local_orchestrator(state=tmp_path) as second:
        assert status_of(second)["current"]["hash"] == EXAMPLE_HASH
    with local_orchestrator(state=tmp_path, version="0.6.0") as newer:
        assert status_of(newer)["current"] is None


def test_reports_the_digest_of_what_is_mounted_now(server):
    server.mount("jr2-held", {"b": "y", "a.json": '{\n  "x": "é"\n}'})
    assert status_of(server)["mounts"]["jr2-held"] == "e8242ab526b39cb2"


def test_checks_token_then_version_then_hash(refuser):
    assert put(refuser, b"", "bad", token="unknown", version="0")[0] == 401
    assert put(refuser, b"", "bad", token=refuser.instance_token, version="0")[0] == 403
    assert put(refuser, b"", "bad", token=SANDBOX_TOKEN, version="0")[0] == 403
    status, body = put(refuser, b"", "bad", version="0")
    assert (status, body["kitVersion"]) == (409, {"assembly": "0", "orchestrator": "0.5.1"})
    assert put(refuser, pack(EXAMPLE), "bad") == (400, {"error": "jr2-assembly-hash is not 12 hex digits"})


def test_refuses_a_publish_while_another_is_uploading(server):
    archive = pack(EXAMPLE)
    with closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=30)) as slow:

        def blocks_others():
            slow.close()
            slow.request("PUT", "/assembly", None, headers(server, EXAMPLE_HASH) | {"content-length": len(archive)})
            return put(server, b"")[0] == 409

        wait_for("a 409", blocks_others, timeout=30)
        slow.send(archive)
        assert slow.getresponse().status == 200


@pytest.mark.parametrize(
    ("complaint", "archive"),
    [
        ("tree's hash", pack(EXAMPLE)),
        ("not a ustar", pack(EXAMPLE, tarfile.GNU_FORMAT)),
        ("type 'g'", pack(EXAMPLE, pax_headers={"comment": "x"})),
        ("type '1'", pack([("a", "b")], type=tarfile.LNKTYPE)),
        ("'mtime'", pack(EXAMPLE, mtime=1.5)),
        ("plain relative", pack([(".", None)])),
        ("plain relative", pack([("./a", b"")])),
        ("plain relative", pack([("/a", b"")])),
        ("twice", pack([("a", b""), ("a", b"")])),
        ("no earlier entry", pack([("a/b", b""), ("a", None)])),
        ("leaves the tree", pack([("a", "/b")])),
        ("leaves the tree", pack([("a", "../b")])),
        ("leaves the tree", pack([("here", "."), ("up", "here/..")])),
        ("zero blocks", pack([("a", b"")])[:512]),
        ("checksum", b"b" + pack([("a", b"")])[1:]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refuses_a_bad_archive(refuser, complaint, archive):
    status, body = put(refuser, archive)
    assert status == 400
    assert complaint in body["error"]


def test_takes_long_names_and_inner_links(server):
    name = "é" * 110
    status, body = publish(server, [(name, b"x"), ("d", None), ("d/link", f"../{name}")])
    assert status == 200
    assert (server.state / "assemblies" / body["hash"] / "d/link").read_text() == "x"


@pytest.mark.parametrize(
    ("line", "entries"),
    [
        ("a reason", [("REFUSE_AT_PUBLISH", b"a reason\n")]),
        ("node_modules/zod belongs to the Kit", [("node_modules", None), ("node_modules/zod", None)]),
    ],
)
def test_refuses_to_load(refuser, line, entries):
    status, body = publish(refuser, entries)
    assert (status, body["error"]) == (422, "refused")
    assert line in body["report"]


def test_an_image_context_must_be_in_the_mounted_images(server):
    entries = [("box", None), ("box/Dockerfile", b"FROM scratch\n"), EXAMPLE[1], ("workflows/a.ts", b'"file:../box"')]
    assert publish(server, entries)[0] == 422
    server.mount("jr2-images", {"images.json": json.dumps({"sandbox": {"cba99f355e7b": "localhost/box:1"}})})
    assert publish(server, entries)[0] == 200


def test_a_fault_can_follow_a_publish(server):
    assert publish(server, [("FAULT_AT_PUBLISH", b"")]) == (500, b"Internal Server Error")
    assert status_of(server)["current"] is not None


@pytest.mark.parametrize(
    ("complaint", "settings"),
    [
        ("JR2_PUBLISH_TOKEN is not set", {"env": {"JR2_PUBLISH_TOKEN": None}}),
        ("JR2_SIGNING_KEY is not base64", {"env": {"JR2_SIGNING_KEY": "?"}}),
        ("not derived", {"env": {"JR2_SIGNING_KEY": "AAAA"}}),
        ("no custodian image", {"images": {"images.json": '{"harness": "h"}'}}),
        ("program.lua", {"held": {}}),
        ("no list of secrets", {"held": {"program.lua": "--", "held-instance.json": '{"version": 1}'}}),
    ],
)
def test_does_not_start_without_what_it_needs(complaint, settings):
    with pytest.raises(RuntimeError, match=complaint), local_orchestrator(**settings):
        pass
