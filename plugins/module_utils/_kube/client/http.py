"""HTTP to the API server: one pool, a deadline for each request, retries, and errors with no secret in them."""

from __future__ import annotations

import contextlib
import json
import random
import re
import socket
import ssl
import threading
import time
from collections.abc import Callable, Mapping
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple
from urllib.parse import urlencode

import urllib3

from ..._core.errors import Denied, Failure, Unavailable
from ..._core.redaction import Redactor
from ..objects import DOMAIN
from .access import Access, Credential
from .payload import encoded
from .sockets import Dialer, NotConnected

CONCURRENCY = 8
_LONGEST_PAUSE_SECONDS = 2
_QUIET_SECONDS = 5
_RENEW_EARLY_SECONDS = 10
# Server-side apply answers 500 to a manifest that does not fit the schema, which no retry will mend.
_SCHEMA_ERROR = re.compile(
    "^failed to create (typed patch object|manager for existing fields)|to proper version: unable to convert"
)
_WEBHOOK_DOWN = re.compile(r'failed calling webhook "([^"]+)"|conversion webhook for ([^/ ]+)/')
_WARNING = re.compile(r'299 \S+ "((?:[^"\\]|\\.)*)"')


class ApiError(Failure):
    def __init__(self, request: str, status: int, detail: str, causes: list[str], fields: list[str]) -> None:
        super().__init__(f"The API server answered {status} to {request}: {detail}")
        # `fields` are those that the server's own validation objects to. Admission names none.
        self.status, self.detail, self.causes, self.fields = status, detail, causes, fields


class Conflict(ApiError):
    """Someone else wrote first. Reading again and planning again is the cure."""


class Forbidden(ApiError, Denied):
    pass


class NotFound(ApiError):
    """A 404 with an API server's `Status`. Any other 404 can come from a wrong path or a proxy."""


class WebhookDown(Unavailable):
    """The API server cannot reach one of `Client.own_webhooks`."""


class _Session(NamedTuple):
    credential: Credential
    dialer: Dialer
    pool: urllib3.HTTPConnectionPool


class Client:
    def __init__(
        self,
        access: Access,
        warn: Callable[[str], None],
        request_seconds: float = 30,
        progress: Callable[[str], None] = lambda _line: None,
    ) -> None:
        self.access = access
        self.redactor = Redactor()
        self.request_seconds = request_seconds
        # Admission webhooks by name, and conversion webhooks by API group, that this run itself may have to mend.
        self.own_webhooks: frozenset[str] = frozenset()
        self._warn, self._progress = warn, progress
        self._mutex = threading.Lock()
        self._session: _Session | None = None
        self._clock_offset = 0.0
        self._reached = False
        # When a retry was last announced. Requests that fail together are announced once.
        self._told = 0.0
        self._impersonation = access.impersonation.headers()
        # A proxy is given a plain request to pass on, where any other goes through a tunnel.
        self._forwarder = access.proxy if access.address.scheme == "http" else None
        if self._forwarder and self._forwarder.is_socks:
            self._forwarder = None
        for login in (access.login, access.proxy.login if access.proxy else ""):
            self.redactor.learn(login)
            self.redactor.learn(login.partition(":")[2])
        if not access.verify:
            warn(f"TLS verification is off for {access.server}, so anyone on the path can read the secrets sent to it.")

    def now(self) -> float:
        """The server's time, to about a second, so that controllers whose clocks differ still agree."""
        return time.time() + self._clock_offset

    def credential(self, refused: Credential | None = None) -> Credential:
        return self._authenticated(refused).credential

    def dial_for_a_stream(self) -> socket.socket:
        return self._authenticated(None).dialer.dial(for_a_stream=True)

    def headers(self, credential: Credential) -> list[tuple[str, str]]:
        authorization = [("Authorization", credential.authorization)] if credential.authorization else []
        return [("User-Agent", DOMAIN), *authorization, *self._impersonation]

    def request(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None = None,
        body: Any = None,
        content_type: str = "application/json",
        accept: str = "application/json, */*",
        *,
        before: Callable[[], None] = lambda: None,
        quiet: bool = False,
        patient: bool = True,
    ) -> bytes:
        """`before` is called before each attempt, and may raise. With `quiet`, the server's warnings are dropped.

        A request that the run can do without is not `patient`, and is retried for an eighth of the time.
        """
        base = self.access.server if self._forwarder else self.access.address.path
        url = base + path + (f"?{urlencode(query)}" if query else "")
        payload = None if body is None else encoded(body)
        headers = [("Accept", accept), ("Accept-Encoding", "gzip"), ("Content-Type", content_type)]
        headers += self._forwarder.headers.items() if self._forwarder else ()
        refused, trouble = None, ""
        session = self._authenticated(None)  # First, since the time that a login takes is not the server's.
        started, backoff = time.monotonic(), 0.1
        while True:
            seconds = 2 * self.request_seconds / (1 if patient else 8)
            pause, backoff = backoff * random.uniform(1, 1.5), min(2 * backoff, _LONGEST_PAUSE_SECONDS)
            credential, _, pool = session
            before()
            try:
                reply = self._send(pool, method, url, payload, self.headers(credential) + headers)
            except (urllib3.exceptions.HTTPError, OSError) as error:
                trouble = self._describe(error)
                if isinstance(error, NotConnected | urllib3.exceptions.SSLError) and not self._reached:
                    seconds /= 3  # A wrong address is more likely than an outage.
            else:
                self._reached = True
                if not quiet:
                    self._pass_on_warnings(reply)
                if reply.status < 300:
                    return reply.data
                refusal = self._refusal(f"{method} {path}", reply)
                if reply.status == 401 and refused is None:
                    refused, session = credential, self._authenticated(credential)
                    continue
                if (reply.status < 500 and reply.status != 429) or _SCHEMA_ERROR.search(refusal.detail):
                    raise refusal
                if (down := _WEBHOOK_DOWN.search(refusal.detail)) and (down[1] or down[2]) in self.own_webhooks:
                    raise WebhookDown(refusal.detail)
                trouble = f"it answered {reply.status}: {refusal.detail}"
                asked = reply.headers.get("Retry-After", "")
                pause = max(pause, int(asked)) if asked.isdecimal() else pause
            waited = time.monotonic() - started
            if waited + pause > seconds:
                break
            if waited + pause > _QUIET_SECONDS and self._told < started:
                self._told = time.monotonic()
                self._progress(f"Trying {method} {path} on {self.access.server} again: {trouble}")
            time.sleep(pause)
            session = self._authenticated(None)
        raise Unavailable(f"The API server {self.access.server} did not serve {method} {path}: {trouble}")

    def close(self) -> None:
        if self._session:
            self._session.pool.close()

    def _send(
        self, pool: urllib3.HTTPConnectionPool, method: str, url: str, body: bytes | None, pairs: list[tuple[str, str]]
    ) -> urllib3.BaseHTTPResponse:
        # The server reads headers as UTF-8, and http.client writes them as Latin-1.
        headers = urllib3.HTTPHeaderDict([(name, value.encode().decode("latin-1")) for name, value in pairs])
        reply = pool.urlopen(method, url, body, headers, retries=False, redirect=False, assert_same_host=False)
        with contextlib.suppress(ValueError):
            # The header is rounded down to a second.
            self._clock_offset = parsedate_to_datetime(reply.headers.get("Date", "")).timestamp() + 0.5 - time.time()
        return reply

    def _pass_on_warnings(self, reply: urllib3.BaseHTTPResponse) -> None:
        header = reply.headers.get("Warning", "").encode("latin-1").decode(errors="replace")
        for quoted in _WARNING.findall(header):
            text = re.sub(r"\\(.)", r"\1", quoted)
            self._warn(f"The API server warns: {self.redactor.scrub(text)}")

    def _authenticated(self, refused: Credential | None) -> _Session:
        with self._mutex:
            if self._session:
                held = self._session.credential
                if held is not refused and (held.expires is None or time.time() < held.expires - _RENEW_EARLY_SECONDS):
                    return self._session
            credential = self.access.credential()
            self.redactor.learn(credential.authorization.partition(" ")[2])
            if self._session and self._session.credential.certificate == credential.certificate:
                self._session = self._session._replace(credential=credential)
            else:
                dialer = Dialer(self.access, credential, self.request_seconds)
                self._session = _Session(credential, dialer, dialer.pool(CONCURRENCY + 1))
            return self._session

    def _describe(self, error: Exception) -> str:
        if is_untrusted(error):
            raise Failure(f"The certificate of {self.access.server} is not trusted; check the CA given for it. {error}")
        if isinstance(error, urllib3.exceptions.ReadTimeoutError):
            return f"the request timed out after {self.request_seconds:g} s"
        return self.redactor.scrub(str(error.__cause__ or error))

    def _refusal(self, request: str, reply: urllib3.BaseHTTPResponse) -> ApiError:
        detail, causes, fields = reply.data.decode(errors="replace"), [], []
        kind = {403: Forbidden, 409: Conflict}.get(reply.status, ApiError)
        with contextlib.suppress(ValueError, KeyError, TypeError, AttributeError):
            status = json.loads(detail)
            if reply.status == 404 and status["kind"] == "Status":
                kind = NotFound
            detail = str(status["message"])
            causes = [self.redactor.scrub(cause["message"]) for cause in status["details"]["causes"]]
            fields = [cause["field"] for cause in status["details"]["causes"] if cause.get("field")]
        detail = self.redactor.scrub(detail).strip()
        if len(detail) > 900:  # The server quotes whole specs, and ends with the reason.
            detail = f"{detail[:450]} ... {detail[-450:]}"
        if reply.status == 401:
            detail += f". {self.access.server} does not accept the credential; it may have expired"
        return kind(request, reply.status, detail, causes, fields)


def is_untrusted(error: BaseException) -> bool:
    """Whether a certificate failed verification. The cause comes wrapped, at times twice."""
    wrapped = (each for each in error.args if isinstance(each, BaseException))
    return isinstance(error, ssl.SSLCertVerificationError) or any(map(is_untrusted, wrapped))
