"""Which credential serves a repository, and which pushes cannot work."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from .settings import Effect, GitCredential, Settings

_URL = re.compile(
    r"(?P<scheme>[a-z+]+)://(?:[^/]*@)?(?P<host>\[[^]]*\]|[^/:]*)(?::(?P<port>\d+))?(?P<path>/.*)?", re.IGNORECASE
)
_SCP = re.compile(r"(?:[^/@]*@)?(?P<host>[^/:]+):(?P<path>.*)")
_DEFAULT_PORTS = {"https": "443", "http": "80", "ssh": "22", "git": "9418"}


@dataclass(frozen=True)
class Repo:
    scheme: str
    # No login is in it, so it can be shown.
    identity: str

    @classmethod
    def parse(cls, url: str) -> Repo:
        if match := _URL.fullmatch(url):
            scheme = match["scheme"].lower().removeprefix("git+")
            port = f":{match['port']}" if match["port"] not in (None, _DEFAULT_PORTS.get(scheme)) else ""
        elif match := _SCP.fullmatch(url):
            scheme, port = "ssh", ""
        else:
            return cls("file", url)
        path = "/".join(part for part in (match["path"] or "").split("/") if part not in ("", ".", ".."))
        return cls(scheme, f"{match['host'].lower()}{port}/{path.removesuffix('.git')}")

    def credential(self, entries: tuple[GitCredential, ...]) -> GitCredential | None:
        """The longest match wins, and `*` is the shortest."""
        matching = [entry for entry in entries if entry.match == "*" or self.identity.startswith(entry.match)]
        return max(matching, key=lambda entry: 0 if entry.match == "*" else len(entry.match), default=None)


def pushes(settings: Settings) -> list[Effect]:
    return [effect for workspace in settings.needs.workspaces for effect in workspace.effects if effect.kind == "push"]


def push_refusals(settings: Settings) -> Iterator[str]:
    """A push whose repository is chosen for each run can only be judged then."""
    for push in pushes(settings):
        repo = Repo.parse(push.repo)
        if push.repo and (problem := _push_problem(push, repo, repo.credential(settings.git))):
            yield f"{push.path}: the push to {repo.identity} {problem}"


def deploy_key_names(settings: Settings) -> list[str]:
    """The Secrets that ssh clones need. Where a Workspace's repositories are not given, any could be."""
    if any(workspace.repos is None for workspace in settings.needs.workspaces):
        entries = list(settings.git)
    else:
        entries = [entry for repo in _ssh_repos(settings) if (entry := repo.credential(settings.git))]
    return list(dict.fromkeys(entry.clone.ssh_key for entry in entries if entry.clone.ssh_key))


def git_warnings(settings: Settings) -> Iterator[str]:
    for repo in _ssh_repos(settings):
        entry = repo.credential(settings.git)
        if not (entry and entry.clone.ssh_key):
            yield f"{repo.identity} is cloned over ssh, but no entry of jr2_git_credentials gives it an sshKey."
    for entry in settings.git if settings.sandboxed else ():
        for access in (entry.clone, entry.push):
            if access.token_variable and not access.token:
                yield f"{entry.path}: {access.token_variable} is not in the environment or jr2_env, so none is stored."


def _ssh_repos(settings: Settings) -> list[Repo]:
    repos = (Repo.parse(url) for workspace in settings.needs.workspaces for url in workspace.repos or ())
    return [repo for repo in repos if repo.scheme == "ssh"]


def _push_problem(push: Effect, repo: Repo, entry: GitCredential | None) -> str:
    if repo.scheme not in ("https", "ssh"):
        return "must go over https or ssh"
    if entry is None:
        return "matches no entry of jr2_git_credentials"
    if repo.scheme == "ssh" and not entry.push.ssh_key:
        return f"goes over ssh, and {entry.path} has no sshKey to push with"
    if repo.scheme == "https" and not entry.push.token:
        variable = entry.push.token_variable
        lack = (
            f"the environment variable {variable} is not set in jr2_env or on the controller"
            if variable
            else f"{entry.path} has no token to push with"
        )
        return f"goes over https, and {lack}"
    if push.sign and not entry.sign:
        return f"signs, and {entry.path} has no sign setting to name the signing key"
    if push.squash and not (entry.sign or entry.committer):
        return f"squashes, and {entry.path} has neither sign nor committer to say who makes the commit"
    return ""
