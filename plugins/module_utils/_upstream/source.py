"""Upstream's files at one commit, read from git's objects. It needs git, and no gRPC library.

    pin = read_substrate_pin(variables)
    with open_source(pin) as source:
        manifests = source.files("manifests/ate-install")

Every object is hashed as it is read, so neither a dirty work tree nor a damaged repository can change a file.
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import posixpath
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, cast

from .._core.cache import cache_dir
from .._core.errors import Failure
from .._core.inputs import Input
from .._core.specs import expanded

_FETCH_SECONDS = 600
_FOLDER, _FILES = b"40000", (b"100644", b"100755")
_REMOTE = re.compile(r"[a-z][a-z0-9+.-]*://|[^/]+:")
_LOGIN = re.compile(r"(?<=://)[^/\s]+@")
# Set inside a git hook, where they would lead to the user's own repository.
_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_INDEX_FILE", "GIT_NAMESPACE")


@dataclass(frozen=True)
class Pin:
    product: str
    # A URL, which may hold a password, or a local repository.
    location: str = field(repr=False)
    commit: str
    # Empty where none is known. The commit's hash covers it all the same.
    tree: str
    # The user's settings are this with `source`, `commit` and `tree` after it.
    prefix: str
    proto: str
    # Where versions that are too new keep that file, and what to say of them.
    later_protos: str
    too_new: str
    # The user has named another commit, and so `tree` is not theirs.
    lacks_tree: bool = False

    @property
    def shown(self) -> str:
        return _LOGIN.sub("", self.location)


SUBSTRATE = Pin(
    "Substrate",
    "https://github.com/agent-substrate/substrate.git",
    "0ab30264bcac18b312ed49222e40d7ea42a0aa6b",
    "69455ba85bf45a7160a38585ae899686c33c60bb",
    "substrate_",
    proto="pkg/proto/ateapipb/ateapi.proto",
    later_protos="api/ateapi",
    too_new="it has the layout of Substrate 1.0, whose API, CRDs and settings are different",
)
AX = Pin(
    "AX",
    "https://github.com/google/ax.git",
    "d8ed0fe38bceb7842d3c47817d53d16ccdfcb601",
    "",
    "registration_ax_",
    proto="pkg/apis/v1alpha1/ax.proto",
    later_protos="pkg/apis",
    too_new="its API is no longer v1alpha1",
)


def read_pin(settings: Input, default: Pin, prefix: str | None = None) -> Pin:
    """Read `<prefix>source`, `<prefix>commit` and `<prefix>tree`. Each that is unset keeps its default."""
    prefix = default.prefix if prefix is None else prefix
    commit, tree = (
        settings[prefix + name].matching("[0-9a-fA-F]{40}", "a full hash of 40 hex digits").lower()
        for name in ("commit", "tree")
    )
    location = settings[prefix + "source"].text() or default.location
    return replace(
        default,
        location=location,
        commit=commit or default.commit,
        tree=tree or default.tree,
        prefix=prefix,
        lacks_tree=not tree and commit not in ("", default.commit),
    )


def read_substrate_pin(variables: Input) -> Pin:
    return read_pin(variables, SUBSTRATE)


def is_remote(location: str) -> bool:
    """As git sees it. An action resolves any other location with `find_path`."""
    return bool(_REMOTE.match(location))


class Source:
    """A verified commit. Paths are relative to its root, and links and submodules are left out."""

    def __init__(self, pin: Pin, objects: _Objects) -> None:
        self.pin, self._objects = pin, objects
        commit = objects.read(pin.commit, "commit")
        if commit is None:
            has = f"; its HEAD is {head}" if (head := objects.head()) else ""
            raise Failure(
                f"{pin.shown} does not have {pin.product}'s commit {pin.commit}{has}. "
                f"Fetch that commit into it, or check {pin.prefix}source and {pin.prefix}commit."
            )
        self.tree = commit[5:45].decode()
        if self.read(pin.proto) is None and self.files(pin.later_protos, f"/{posixpath.basename(pin.proto)}"):
            raise Failure(
                f"{pin.product}'s commit {pin.commit} is too new for this collection: {pin.too_new}. "
                f"Set {pin.prefix}commit to an earlier one, or leave it unset for the commit that the collection pins."
            )
        if pin.tree and self.tree != pin.tree:
            found = f"{pin.product}'s commit {pin.commit} has the tree {self.tree}"
            raise Failure(
                f"{pin.prefix}commit is set, so {pin.prefix}tree is required too. In {pin.shown}, {found}. "
                f"`git rev-parse {pin.commit[:12]}^{{tree}}` confirms that in a clone that you trust."
                if pin.lacks_tree
                else f"{found}, but {pin.prefix}tree is {pin.tree}. Check it, and {pin.prefix}commit."
            )

    def read(self, path: str) -> bytes | None:
        mode, name = self._find(path)
        return self._content(name, "blob") if mode in _FILES else None

    def files(self, folder: str, suffix: str = "") -> dict[str, bytes]:
        """Every file at any depth below a folder, by its full path and in order. A missing folder has none."""
        mode, name = self._find(folder)
        found = self._walk(name, folder.strip("/")) if mode == _FOLDER else ()
        return {path: self._content(blob, "blob") for path, blob in sorted(found) if path.endswith(suffix)}

    def _find(self, path: str) -> tuple[bytes, str]:
        mode, name = _FOLDER, self.tree
        for part in filter(None, path.split("/")):
            mode, name = self._entries(name).get(part, (b"", "")) if mode == _FOLDER else (b"", "")
        return mode, name

    def _walk(self, tree: str, folder: str) -> Iterator[tuple[str, str]]:
        for part, (mode, name) in self._entries(tree).items():
            path = f"{folder}/{part}".lstrip("/")
            if mode == _FOLDER:
                yield from self._walk(name, path)
            elif mode in _FILES:
                yield path, name

    def _entries(self, tree: str) -> dict[str, tuple[bytes, str]]:
        rows = re.findall(rb"([0-7]+) ([^\0]+)\0(.{20})", self._content(tree, "tree"), re.DOTALL)
        return {os.fsdecode(part): (mode.lstrip(b"0"), name.hex()) for mode, part, name in rows}

    def _content(self, name: str, kind: str) -> bytes:
        content = self._objects.read(name, kind)
        if content is None:
            raise Failure(f"{self._objects.repository} lacks the {kind} {name}. Delete it and fetch it again in full.")
        return content


@contextlib.contextmanager
def open_source(pin: Pin) -> Iterator[Source]:
    """Verify the commit and its tree. A URL is fetched once for each commit, and then needs no network."""
    if not shutil.which("git"):
        raise Failure(f"git is needed to read {pin.product}'s source, and is not on PATH.")
    repository = _fetched(pin) if is_remote(pin.location) else expanded(pin.location)
    if not repository.is_dir():
        raise Failure(f"{pin.prefix}source is {pin.shown}, which is neither a git URL nor a folder.")
    with tempfile.TemporaryFile() as complaints:
        command = _git(repository, "cat-file", "--batch")
        pipe = subprocess.PIPE
        with subprocess.Popen(command, bufsize=0, stdin=pipe, stdout=pipe, stderr=complaints, env=_env()) as process:
            try:
                yield Source(pin, _Objects(repository, process))
            except _GitEnded:
                complaints.seek(0)
                said = _said(complaints.read())
                raise Failure(f"git cannot read {repository} ({pin.prefix}source): {said}") from None
            finally:
                process.kill()


class _GitEnded(Exception):
    pass


class _Objects:
    def __init__(self, repository: Path, process: subprocess.Popen[bytes]) -> None:
        self.repository = repository
        self._questions, self._answers = cast("IO[bytes]", process.stdin), cast("IO[bytes]", process.stdout)

    def read(self, name: str, kind: str) -> bytes | None:
        header, content = self._ask(name)
        if header[1] != kind:
            return None
        if hashlib.sha1(f"{kind} {len(content)}\0".encode() + content, usedforsecurity=False).hexdigest() != name:
            raise Failure(f"The {kind} {name} in {self.repository} does not match its hash: the repository is damaged.")
        return content

    def head(self) -> str:
        header, _ = self._ask("HEAD")
        return header[0] if header[1] == "commit" else ""

    def _ask(self, name: str) -> tuple[list[str], bytes]:
        with contextlib.suppress(BrokenPipeError):
            self._questions.write(f"{name}\n".encode())
        header = self._answers.readline().decode().split()
        if not header:
            raise _GitEnded
        content, left = bytearray(), int(header[2]) + 1 if len(header) == 3 else 0
        while len(content) < left:
            if not (chunk := self._answers.read(left - len(content))):
                raise _GitEnded
            content += chunk
        return header, bytes(content[:-1])


def _fetched(pin: Pin) -> Path:
    final = cache_dir("sources") / pin.commit
    if final.exists():
        return final
    with final.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not final.exists():
            draft = final.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            try:
                _fetch(pin, draft)
                draft.rename(final)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    return final


def _fetch(pin: Pin, draft: Path) -> None:
    def run(*arguments: str) -> str:
        """Returns git's complaint, or "" on success."""
        try:
            done = subprocess.run(
                _git(draft, *arguments),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env=_env(),
                timeout=_FETCH_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise Failure(f"Fetching {pin.shown} took more than {_FETCH_SECONDS} s.") from None
        return _said(done.stderr) if done.returncode else ""

    fetch = ("fetch", "--quiet", "--no-tags")
    trouble = run("init", "--quiet", "--bare")
    if not trouble and run(*fetch, "--depth=1", "--", pin.location, f"{pin.commit}:refs/heads/pin"):
        # Some servers give out only what a branch or a tag names.
        trouble = run(*fetch, "--", pin.location, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
    (draft / "FETCH_HEAD").unlink(missing_ok=True)
    if trouble:
        raise Failure(
            f"Cannot fetch {pin.product}'s source from {pin.shown}: {trouble}\n"
            f"Where that cannot be reached, set {pin.prefix}source to a mirror or a local clone."
        )
    if run("cat-file", "-e", pin.commit):
        raise Failure(f"{pin.shown} does not have {pin.product}'s commit {pin.commit}. Check {pin.prefix}commit.")


def _git(repository: Path, *arguments: str) -> list[str]:
    # safe.bareRepository guards against entering one unawares. This one is our cache, or the user has named it.
    settings = ("-c", "gc.auto=0", "-c", "safe.bareRepository=all")
    return ["git", "--no-replace-objects", *settings, "-C", str(repository), *arguments]


def _env() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if name not in _REDIRECTS}
    # A pin is a SHA-1, which a repository of another format cannot fetch.
    return {**kept, "GIT_DEFAULT_HASH": "sha1", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}


def _said(output: bytes) -> str:
    return _LOGIN.sub("", " ".join(output.decode(errors="replace").split())) or "it gave no reason"
