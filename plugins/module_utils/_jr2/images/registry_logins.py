"""The logins that `docker login`, `podman login` and `buildah login` have stored."""

from __future__ import annotations

import base64
import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .registry_names import DOCKER_HUB, ImageName, one_spelling

_HELPER_TIMEOUT = 30
_HUB_KEY = "https://index.docker.io/v1/"
_TOKEN_USER = "<token>"


@dataclass(frozen=True)
class Login:
    user: str = field(repr=False)
    secret: str = field(repr=False)

    @property
    def is_refresh_token(self) -> bool:
        return self.user == _TOKEN_USER

    @property
    def basic(self) -> str:
        return "Basic " + base64.b64encode(f"{self.user}:{self.secret}".encode()).decode()


def logins_for(image: ImageName) -> Iterator[Login]:
    """Each builder keeps its own, and one of them may be stale. A helper runs only when its turn comes."""
    seen = set()
    for file in _login_files():
        try:
            login = _login_in(json.loads(file.read_bytes()), image)
        except (OSError, ValueError, TypeError, AttributeError):
            continue  # The registry will say that a login is needed, and a builder what is wrong with its file.
        if login and login not in seen:
            seen.add(login)
            yield login


def config_home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def docker_home() -> Path:
    return Path(os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker")


def _login_files() -> Iterator[Path]:
    if chosen := os.environ.get("REGISTRY_AUTH_FILE"):
        yield Path(chosen)
    else:
        runtime = os.environ.get("XDG_RUNTIME_DIR")
        yield Path(f"{runtime}/containers" if runtime else f"/run/containers/{os.getuid()}", "auth.json")
        yield config_home() / "containers/auth.json"
    yield docker_home() / "config.json"


def _login_in(config: dict[str, Any], image: ImageName) -> Login | None:
    helpers = {_scope(key): name for key, name in (config.get("credHelpers") or {}).items()}
    helper = helpers.get(image.registry, config.get("credsStore"))
    if helper and (login := _ask_helper(helper, image.registry)):
        return login
    entries = {_scope(key): entry for key, entry in (config.get("auths") or {}).items()}
    scope = f"{image.registry}/{image.repository}"
    while scope:  # Podman can hold a login for each namespace of a registry.
        if login := _stored(entries.get(scope) or {}):
            return login
        scope = scope.rpartition("/")[0]
    return None


def _scope(key: str) -> str:
    """Older keys are URLs, whose path is the API's and not a namespace."""
    _, is_url, address = key.rpartition("://")
    host, _, namespace = address.partition("/")
    return f"{one_spelling(host)}/{'' if is_url else namespace}".rstrip("/")


def _stored(entry: dict[str, Any]) -> Login | None:
    if entry.get("identitytoken"):
        return Login(_TOKEN_USER, str(entry["identitytoken"]))
    if entry.get("auth"):
        user, _, password = base64.b64decode(entry["auth"]).decode().partition(":")
        return Login(user, password)
    if entry.get("username"):
        return Login(str(entry["username"]), str(entry.get("password", "")))
    return None


def _ask_helper(name: str, registry: str) -> Login | None:
    program = shutil.which(f"docker-credential-{name}")
    if program is None:
        return None
    server = _HUB_KEY if registry == DOCKER_HUB else registry
    try:
        done = subprocess.run(
            [program, "get"], input=server.encode(), capture_output=True, timeout=_HELPER_TIMEOUT, check=True
        )
        answer = json.loads(done.stdout)
        return Login(str(answer["Username"]), str(answer["Secret"])) if answer["Secret"] else None
    except (OSError, subprocess.SubprocessError, ValueError, KeyError, TypeError):
        return None
