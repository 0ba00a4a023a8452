"""Reads from one repository of a registry: finds its scheme, answers its challenge and follows its redirects."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode, urljoin

from .registry_http import Reply, Transport, Unanswered, Unreachable, origin
from .registry_logins import Login, logins_for
from .registry_names import ImageName, is_insecure_registry

DENIED = (401, 403)
_REDIRECTS = (301, 302, 303, 307, 308)
_MOST_REDIRECTS = 5


class Session:
    def __init__(self, image: ImageName, transport: Transport) -> None:
        self._image, self._transport = image, transport
        self._scheme = ""
        self._authorization: dict[str, str] = {}

    def get(self, path: str, accept: str) -> Reply:
        reply = self._get(path, accept)
        # A challenge from where a redirect led is not the registry's, and must not draw its login.
        if reply.status == 401 and self.is_own(reply.url):
            for authorization in self._answers(", ".join(reply.headers.getlist("WWW-Authenticate"))):
                self._authorization = {"Authorization": authorization}
                reply = self._get(path, accept)
                if reply.status not in DENIED:
                    break
        return reply

    def is_own(self, url: str) -> bool:
        return origin(url) == origin(self._url(self._scheme, ""))

    def _url(self, scheme: str, path: str) -> str:
        return f"{scheme}://{self._image.server}/v2/{self._image.repository}/{path}"

    def _get(self, path: str, accept: str) -> Reply:
        reply = self._ask_registry(path, {"Accept": accept, **self._authorization})
        for _ in range(_MOST_REDIRECTS):
            if reply.status not in _REDIRECTS or "Location" not in reply.headers:
                break
            try:
                url = urljoin(reply.url, reply.headers["Location"])
            except ValueError:
                break
            reply = self._transport.request(
                url, {"Accept": accept, **(self._authorization if self.is_own(url) else {})}
            )
        return reply

    def _ask_registry(self, path: str, headers: dict[str, str]) -> Reply:
        if not self._scheme:
            self._scheme = "https"
            if is_insecure_registry(self._image.registry, self._transport.insecure):
                try:
                    return self._transport.request(self._url("https", path), headers)
                except Unreachable:
                    self._scheme = "http"
        return self._transport.request(self._url(self._scheme, path), headers)

    def _answers(self, challenge: str) -> Iterator[str]:
        """Each value of Authorization that is worth a try."""
        bearer = re.search(r"(?i)(?:^|,)\s*bearer\s+(.*)", challenge)
        if not bearer:
            yield from (login.basic for login in logins_for(self._image) if not login.is_refresh_token)
            return
        fields: dict[str, str] = {}
        for name, quoted, bare in re.findall(r'(\w+)\s*=\s*(?:"([^"]*)"|([^\s,]*))', bearer[1]):
            fields.setdefault(name.lower(), quoted or bare)
        has_login = False
        for login in logins_for(self._image):
            has_login = True
            yield from self._token(fields, login)
        # Only for want of a login: some registries tell a stranger that a private image does not exist.
        if not has_login:
            yield from self._token(fields, None)

    def _token(self, challenge: dict[str, str], login: Login | None) -> Iterator[str]:
        """Nothing if the token service refuses the login."""
        realm = challenge.get("realm", "")
        query = {"scope": f"repository:{self._image.repository}:pull"}
        if "service" in challenge:
            query["service"] = challenge["service"]
        if login and login.is_refresh_token:
            query |= {"grant_type": "refresh_token", "refresh_token": login.secret, "client_id": "agentinfra.kube"}
            headers = {"Content-Type": "application/x-www-form-urlencoded"}
            reply = self._transport.request(realm, headers, urlencode(query).encode())
        else:
            url = f"{realm}{'&' if '?' in realm else '?'}{urlencode(query)}"
            reply = self._transport.request(url, {"Authorization": login.basic} if login else {})
        if reply.status in (400, *DENIED):  # OAuth refuses a refresh token with 400.
            return
        answer = json_object(reply.body) if reply.status == 200 else {}
        token = answer.get("token") or answer.get("access_token")
        if not isinstance(token, str) or not re.fullmatch(r"[!-~]+", token):
            raise Unanswered(f"its token service at {origin(realm)[1]} answered {reply.status} with no token.")
        yield f"Bearer {token}"


def json_object(body: bytes) -> dict[str, Any]:
    """Empty if the body is anything else."""
    try:
        value = json.loads(body)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}
