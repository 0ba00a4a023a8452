"""HTTP to the API server: one pool, a deadline for each request, retries, and errors with no secret in them."""

from __future__ import annotations

import contextlib
import json
import random
import re
import ssl
import threading
import time
import warnings
from collections.abc import Callable, Mapping
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlencode

import urllib3

from ..._core.errors import Denied, Failure, Unavailable
from ..._core.redaction import Redactor
from ..objects import DOMAIN
from .access import Access, Credential, tls_context
from .payload import encoded

CONCURRENCY = 8
_ATTEMPTS = 7
_RENEW_EARLY_SECONDS = 10
# Server-side apply answers 500 to a manifest that does not fit the schema, which no retry will mend.
_SCHEMA_ERRORS = ("failed to create typed patch object", "failed to create manager for existing fields")
_WEBHOOK_DOWN = re.compile(r'failed calling webhook "([^"]+)"|conversion webhook for ([^/ ]+)/')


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


class Client:
    def __init__(self, access: Access, warn: Callable[[str], None], request_seconds: float = 30) -> None:
        self.access = access
        self.redactor = Redactor()
        self.request_seconds = request_seconds
        # Admission webhooks by name, and conversion webhooks by API group, that this run itself may have to mend.
        self.own_webhooks: frozenset[str] = frozenset()
        self._warn = warn
        self._mutex = threading.Lock()
        self._session: tuple[Credential, urllib3.PoolManager] | None = None
        self._clock_offset = 0.0
        if not access.verify:
            warnings.simplefilter("ignore", urllib3.exceptions.InsecureRequestWarning)
            warn(f"TLS verification is off for {access.server}, so anyone on the path can read the secrets sent to it.")

    def now(self) -> float:
        """The server's time, to about a second, so that controllers whose clocks differ still agree."""
        return time.time() + self._clock_offset

    def credential(self, refused: Credential | None = None) -> Credential:
        return self._authenticated(refused)[0]

    def headers(self, credential: Credential) -> list[tuple[str, str]]:
        authorization = [("Authorization", credential.authorization)] if credential.authorization else []
        return [("User-Agent", DOMAIN), *authorization, *self.access.impersonation]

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
    ) -> bytes:
        """`before` is called before each attempt, and may raise. With `quiet`, the server's warnings are dropped."""
        url = self.access.server + path + (f"?{urlencode(query)}" if query else "")
        payload = None if body is None else encoded(body)
        headers = [("Accept", accept), ("Accept-Encoding", "gzip"), ("Content-Type", content_type)]
        give_up = time.monotonic() + 2 * self.request_seconds
        refused, trouble = None, ""
        for attempt in range(_ATTEMPTS):
            pause = 0.1 * 2**attempt * random.uniform(1, 1.5)
            credential, pool = self._authenticated(refused)
            before()
            try:
                reply = self._send(pool, method, url, payload, self.headers(credential) + headers)
            except (urllib3.exceptions.HTTPError, OSError) as error:
                trouble = self._describe(error)
            else:
                if not quiet:
                    self._pass_on_warnings(reply)
                if reply.status < 300:
                    return reply.data
                refusal = self._refusal(f"{method} {path}", reply)
                if reply.status == 401 and refused is None:
                    refused = credential
                    continue
                if (reply.status < 500 and reply.status != 429) or refusal.detail.startswith(_SCHEMA_ERRORS):
                    raise refusal
                if (down := _WEBHOOK_DOWN.search(refusal.detail)) and (down[1] or down[2]) in self.own_webhooks:
                    raise WebhookDown(refusal.detail)
                trouble = f"it answered {reply.status}: {refusal.detail}"
                asked = reply.headers.get("Retry-After", "")
                pause = max(pause, int(asked)) if asked.isdecimal() else pause
            if attempt == _ATTEMPTS - 1 or time.monotonic() + pause > give_up:
                break
            time.sleep(pause)
        raise Unavailable(f"The API server {self.access.server} did not serve {method} {path}: {trouble}")

    def close(self) -> None:
        if self._session:
            self._session[1].clear()

    def _send(
        self, pool: urllib3.PoolManager, method: str, url: str, payload: bytes | None, pairs: list[tuple[str, str]]
    ) -> urllib3.BaseHTTPResponse:
        headers = urllib3.HTTPHeaderDict(pairs)
        timeout = urllib3.Timeout(connect=min(10, self.request_seconds), read=self.request_seconds)
        reply = pool.urlopen(method, url, body=payload, headers=headers, timeout=timeout, retries=False, redirect=False)
        with contextlib.suppress(ValueError):
            # The header is rounded down to a second.
            self._clock_offset = parsedate_to_datetime(reply.headers.get("Date", "")).timestamp() + 0.5 - time.time()
        return reply

    def _pass_on_warnings(self, reply: urllib3.BaseHTTPResponse) -> None:
        for warning in reply.headers.getlist("Warning"):
            text = warning.removeprefix("299 - ").strip('"').replace('\\"', '"')
            self._warn(f"The API server warns: {self.redactor.scrub(text)}")

    def _authenticated(self, refused: Credential | None) -> tuple[Credential, urllib3.PoolManager]:
        with self._mutex:
            if self._session:
                held = self._session[0]
                if held is not refused and (held.expires is None or time.time() < held.expires - _RENEW_EARLY_SECONDS):
                    return self._session
            credential = self.access.credential()
            self.redactor.learn(credential.authorization.partition(" ")[2])
            if self._session and self._session[0].certificate == credential.certificate:
                self._session = (credential, self._session[1])
            else:
                self._session = (credential, self._new_pool(credential))
            return self._session

    def _new_pool(self, credential: Credential) -> urllib3.PoolManager:
        access = self.access
        settings: dict[str, Any] = {"maxsize": CONCURRENCY + 1}
        if access.server.startswith("https:"):
            settings["ssl_context"] = tls_context(access, credential)
            settings["cert_reqs"] = ssl.CERT_REQUIRED if access.verify else ssl.CERT_NONE
            settings["server_hostname"] = access.server_name or None
        if access.proxy:
            return urllib3.ProxyManager(access.proxy, proxy_headers=access.proxy_headers, **settings)
        return urllib3.PoolManager(**settings)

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
    """Whether a certificate failed verification. urllib3 wraps the cause, and wraps it twice behind a proxy."""
    wrapped = (each for each in error.args if isinstance(each, BaseException))
    return isinstance(error, ssl.SSLCertVerificationError) or any(map(is_untrusted, wrapped))
