"""Copies images from registry to registry with skopeo, keeping every platform and digest."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from ..._core.errors import Failure

_INSPECT_TIMEOUT = 120
_COPY_TIMEOUT = 3600
_REFERENCE = re.compile(
    r"(?P<repository>(?:(?:[A-Za-z0-9][A-Za-z0-9.-]*|\[[0-9A-Fa-f:]+\])(?::[0-9]+)?/)?[a-z0-9][a-z0-9._/-]*)"
    r"(?::(?P<tag>\w[\w.-]*))?(?:@(?P<digest>sha256:[0-9a-f]{64}))?"
)
# Only the registry's answer about the manifest itself counts. A token service can also answer "not found".
_ABSENT = re.compile(r"reading manifest \S+ in \S+: .*(manifest unknown|name unknown|not found|StatusCode: 404)", re.I)
_DENIED = re.compile(r"(?<![\w/.-])(unauthorized|denied|forbidden|authentication required|401|403)(?![\w/-])", re.I)
_UNTRUSTED = re.compile(r"x509: |HTTP response to HTTPS client")


@dataclass(frozen=True)
class _Image:
    repository: str
    tag: str | None
    digest: str | None
    tls_verify: bool

    def __str__(self) -> str:
        """skopeo refuses a reference with both a tag and a digest."""
        return f"{self.repository}@{self.digest}" if self.digest else f"{self.repository}:{self.tag}"


def mirror_images(
    pairs: Iterable[tuple[str, str]],
    *,
    check: bool,
    source_tls_verify: bool = True,
    target_tls_verify: bool = True,
    authfile: str | os.PathLike[str] | None = None,
) -> list[dict[str, str]]:
    """Make each pair's target the same image as its source. An outcome is `created`, `updated` or `unchanged`.

    Every image is looked up before the first copy, so a wrong name or login leaves the target registry as it was.
    """
    skopeo = _Skopeo(authfile)
    results, copies = [], []
    for source_text, target_text in pairs:
        source, target = _parse(source_text, source_tls_verify), _parse(target_text, target_tls_verify)
        digest = skopeo.digest(source)
        if digest is None:
            raise Failure(f"{source_text} does not exist. Check the name of the source registry.")
        if target.digest not in (None, digest):
            raise Failure(f"{target_text} can never be a copy of {source_text}, which is {digest}. Correct the digest.")
        if target.tag:  # An image with no tag is garbage to many registries.
            target = replace(target, digest=None)
        present = skopeo.digest(target)
        outcome = "unchanged" if present == digest else "updated" if present else "created"
        results.append({"source": source_text, "target": target_text, "digest": digest, "outcome": outcome})
        if present != digest and not check:
            copies.append((replace(source, digest=digest), target))  # By digest, in case the tag moves meanwhile.
    for source, target in copies:
        skopeo.copy(source, target)
        if skopeo.digest(target) != source.digest:
            raise Failure(
                f"{target} is not {source.digest} after the copy. Use a registry that keeps manifests as sent."
            )
    return results


def _parse(reference: str, tls_verify: bool) -> _Image:
    parts = _REFERENCE.fullmatch(reference)
    if not parts or not (parts["tag"] or parts["digest"]):
        shown = re.sub(r"^.*@(?!sha256:)", "***@", reference)
        raise Failure(f"{shown!r} is not an image reference. Write registry/name:tag, with no scheme and no login.")
    return _Image(parts["repository"], parts["tag"], parts["digest"], tls_verify)


class _Skopeo:
    def __init__(self, authfile: str | os.PathLike[str] | None) -> None:
        program = shutil.which("skopeo")
        if program is None:
            raise Failure("Mirroring images needs skopeo, which is not on PATH. Install your system's skopeo package.")
        if authfile and not Path(authfile).is_file():  # skopeo would go on without a login.
            raise Failure(f"The registry login file {authfile} does not exist. `skopeo login --authfile` writes one.")
        self._program = program
        self._login = [f"--authfile={authfile}"] if authfile else []

    def digest(self, image: _Image) -> str | None:
        """The digest of the image's index, or None when the registry says that there is no such image."""
        done = self._run(["inspect", "--raw", *_tls("", image), f"docker://{image}"], _INSPECT_TIMEOUT)
        if done.returncode == 0:
            return "sha256:" + hashlib.sha256(done.stdout).hexdigest()
        said = _last_words(done)
        if _ABSENT.search(said) and not _DENIED.search(said):
            return None
        raise Failure(f"Cannot look up {image}. {_advice(said)}\n{said}")

    def copy(self, source: _Image, target: _Image) -> None:
        options = ["--all", "--preserve-digests", "--quiet", *_tls("src-", source), *_tls("dest-", target)]
        done = self._run(["copy", *options, f"docker://{source}", f"docker://{target}"], _COPY_TIMEOUT)
        if done.returncode:
            said = _last_words(done)
            raise Failure(f"Cannot copy {source} to {target}. {_advice(said)}\n{said}")

    def _run(self, arguments: list[str], timeout: int) -> subprocess.CompletedProcess[bytes]:
        verb, *rest = arguments
        command = [self._program, verb, "--retry-times=2", *self._login, *rest]
        try:
            return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout, check=False)
        except subprocess.TimeoutExpired:
            raise Failure(f"skopeo {verb} took over {timeout} s for {rest[-1]}. Check the registry.") from None


def _tls(side: str, image: _Image) -> list[str]:
    """Saying `true` would overrule the user's own registries.conf."""
    return [] if image.tls_verify else [f"--{side}tls-verify=false"]


def _last_words(done: subprocess.CompletedProcess[bytes]) -> str:
    """skopeo's fatal line, without query strings: a blob's URL can be signed."""
    line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    line = re.sub(r'^time="[^"]*" level=\w+ msg="(.*)"$', r"\1", line.strip()).replace('\\"', '"')
    return re.sub(r'\?[^\s"]+', "", line)


def _advice(said: str) -> str:
    if _DENIED.search(said):
        return (
            "The registry refused access: log in with `skopeo login`, or give a login file. "
            "Some registries answer like this until the repository has been created."
        )
    if _UNTRUSTED.search(said):
        return "Put the registry's CA under /etc/containers/certs.d, or turn off TLS verification for it."
    return "Check that the registry is reachable, and run again."
