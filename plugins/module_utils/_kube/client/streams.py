"""WebSockets to a pod, through the API server. Port-forward and exec both use them."""

from __future__ import annotations

import http.client

from ..._core.errors import Failure
from ..._core.libraries import may_be_missing
from ..objects import Ref
from .cluster import Cluster

with may_be_missing(globals(), "websocket"):
    import websocket

STREAM_ERRORS = (Failure, OSError, http.client.HTTPException, websocket.WebSocketException)


def open_stream(
    cluster: Cluster, pod: Ref, subresource: str, protocol: str = "v4.channel.k8s.io"
) -> websocket.WebSocket:
    client = cluster.client
    server = f"ws{client.access.server.removeprefix('http')}"
    url = f"{server}{cluster.path(pod)}/{subresource}"
    refused = None
    while True:
        credential = client.credential(refused)
        stream = websocket.WebSocket(skip_utf8_validation=True)
        try:
            stream.connect(
                url,
                socket=client.dial_for_a_stream(),
                header=[f"{name}: {value}" for name, value in client.headers(credential)],
                subprotocols=[protocol],
                redirect_limit=0,
            )
        except websocket.WebSocketBadStatusException as error:
            if error.status_code != 401 or refused:
                said = (error.resp_body or b"").decode(errors="replace")[:500]
                raise Failure(f"the API server answered {error.status_code} for {pod}: {said}") from None
            refused = credential
        else:
            return stream
