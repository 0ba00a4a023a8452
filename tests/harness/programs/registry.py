"""Debian's docker-registry on loopback, over plain HTTP, and a small image for two platforms."""

import base64
import gzip
import hashlib
import io
import json
import os
import re
import subprocess
import tarfile
import urllib.error
import urllib.request
from contextlib import contextmanager

from tests.harness.cluster import program
from tests.harness.cluster.processes import wait_for

LOGIN = "tester:loopback-only"
# The registry takes only bcrypt, which the standard library cannot make.
_HTPASSWD = "tester:$2b$04$1Pef5Yi4PWSrp5Wq0nL/BuFwThi0iODREdhSWW89T8GgEiomWWmu6\n"
_INDEX = "application/vnd.oci.image.index.v1+json"
_MANIFEST = "application/vnd.oci.image.manifest.v1+json"
_DOCKER_TYPES = [f"application/vnd.docker.distribution.manifest.{kind}+json" for kind in ("v2", "list.v2")]


@contextmanager
def running_registry(folder, *, login=False):
    """Yield a Registry that keeps its data in `folder`. With `login`, it refuses all but LOGIN."""
    folder.mkdir(parents=True, exist_ok=True)
    config = {
        "version": 0.1,
        "storage": {"filesystem": {"rootdirectory": str(folder / "data")}},
        "http": {"addr": "127.0.0.1:0", "secret": "test"},
    }
    if login:
        (folder / "htpasswd").write_text(_HTPASSWD)
        config["auth"] = {"htpasswd": {"realm": "test", "path": str(folder / "htpasswd")}}
    (folder / "config.yml").write_text(json.dumps(config))
    log = folder / "log"
    with log.open("w") as output:
        command = [program("docker-registry"), "serve", folder / "config.yml"]
        server = subprocess.Popen(command, stdout=output, stderr=output, env={"PATH": os.defpath})
    try:
        found = wait_for("the registry", lambda: re.search(r"listening on ([\d.:]+)", log.read_text()), timeout=30)
        yield Registry(found[1], log)
    finally:
        server.kill()
        server.wait()


def skopeo_environment(scratch):
    """The variables under which the collection finds skopeo, and skopeo finds none of the user's logins."""
    (scratch / "no-logins.json").write_text("{}")
    return {
        "PATH": f"{program('skopeo').parent}{os.pathsep}{os.environ['PATH']}",
        "REGISTRY_AUTH_FILE": str(scratch / "no-logins.json"),
        "XDG_DATA_HOME": str(scratch),
        # As root, skopeo would otherwise keep its blob cache under /var/lib.
        "_CONTAINERS_ROOTLESS_UID": str(os.getuid() or 1000),
    }


class Registry:
    """Speaks the registry protocol itself, so that what skopeo did is judged by other code."""

    def __init__(self, address, log):
        self.address = address
        self._log = log

    def write_authfile(self, path, login=LOGIN):
        path.write_text(json.dumps({"auths": {self.address: {"auth": _base64(login)}}}))
        return path

    def push_image(self, repository, tag, content="hello", user=None):
        """Store an image for amd64 and arm64, and return the digest of its index."""
        manifests = []
        for architecture in ("amd64", "arm64"):
            platform = {"architecture": architecture, "os": "linux"}
            layer = _layer(f"{content} on {architecture}".encode())
            settings = {"config": {"User": user}} if user else {}
            config = _json(platform | settings | {"rootfs": {"type": "layers", "diff_ids": [_digest(layer)]}})
            manifest = {
                "config": self._push_blob(repository, "application/vnd.oci.image.config.v1+json", config),
                "layers": [
                    self._push_blob(
                        repository, "application/vnd.oci.image.layer.v1.tar+gzip", gzip.compress(layer, mtime=0)
                    )
                ],
            }
            manifests.append(self._push_manifest(repository, _MANIFEST, manifest) | {"platform": platform})
        return self._push_manifest(repository, _INDEX, {"manifests": manifests}, tag)["digest"]

    def digest(self, repository, reference):
        """None if there is no such image."""
        try:
            return _digest(self._request("GET", f"/v2/{repository}/manifests/{reference}")[0])
        except urllib.error.HTTPError as error:
            if error.code == 404:
                return None
            raise

    def pull_image(self, repository, reference):
        """Fetch every part of an image by its digest, and return each architecture's one file."""

        def fetch(kind, name):
            return self._request("GET", f"/v2/{repository}/{kind}/{name}")[0]

        files = {}
        for entry in json.loads(fetch("manifests", reference))["manifests"]:
            manifest = json.loads(fetch("manifests", entry["digest"]))
            config = json.loads(fetch("blobs", manifest["config"]["digest"]))
            with tarfile.open(fileobj=io.BytesIO(fetch("blobs", manifest["layers"][0]["digest"]))) as layer:
                files[config["architecture"]] = layer.extractfile("file").read().decode()
        return files

    def configs(self, repository, reference):
        """The config of each platform of an image, in the order of its index if it has one."""
        manifest = json.loads(self._request("GET", f"/v2/{repository}/manifests/{reference}")[0])
        if "manifests" in manifest:
            return [config for entry in manifest["manifests"] for config in self.configs(repository, entry["digest"])]
        return [json.loads(self._request("GET", f"/v2/{repository}/blobs/{manifest['config']['digest']}")[0])]

    def files(self, repository, reference):
        """The paths of the files in an image of one platform."""
        manifest = json.loads(self._request("GET", f"/v2/{repository}/manifests/{reference}")[0])
        paths = set()
        for layer in manifest["layers"]:
            blob = self._request("GET", f"/v2/{repository}/blobs/{layer['digest']}")[0]
            with tarfile.open(fileobj=io.BytesIO(blob)) as archive:
                paths |= {member.name for member in archive if member.isfile()}
        return paths

    def writes(self):
        """How many requests so far could have changed something."""
        return len(re.findall(r'"(?:POST|PUT|PATCH|DELETE) /v2/', self._log.read_text()))

    def _push_blob(self, repository, media_type, body):
        upload = self._request("POST", f"/v2/{repository}/blobs/uploads/")[1]["Location"].partition(self.address)[2]
        self._request("PUT", f"{upload}&digest={_digest(body)}", body)
        return _descriptor(media_type, body)

    def _push_manifest(self, repository, media_type, fields, tag=None):
        body = _json({"schemaVersion": 2, "mediaType": media_type} | fields)
        self._request("PUT", f"/v2/{repository}/manifests/{tag or _digest(body)}", body, media_type)
        return _descriptor(media_type, body)

    def _request(self, method, path, body=None, media_type="application/octet-stream"):
        headers = {"Accept": ", ".join([_INDEX, _MANIFEST, *_DOCKER_TYPES]), "Content-Type": media_type}
        headers["Authorization"] = f"Basic {_base64(LOGIN)}"
        request = urllib.request.Request(f"http://{self.address}{path}", body, headers, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=30) as reply:
            return reply.read(), reply.headers


def _layer(content):
    raw = io.BytesIO()
    with tarfile.open(fileobj=raw, mode="w") as tar:
        member = tarfile.TarInfo("file")
        member.size = len(content)
        tar.addfile(member, io.BytesIO(content))
    return raw.getvalue()


def _descriptor(media_type, body):
    return {"mediaType": media_type, "digest": _digest(body), "size": len(body)}


def _digest(body):
    return "sha256:" + hashlib.sha256(body).hexdigest()


def _json(value):
    # An odd indent, so that a copy that wrote the JSON anew would have another digest.
    return json.dumps(value, indent=5).encode()


def _base64(text):
    return base64.b64encode(text.encode()).decode()
