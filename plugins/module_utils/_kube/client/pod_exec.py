"""Runs a command in a container."""

from __future__ import annotations

import contextlib
import json
from collections import defaultdict
from urllib.parse import urlencode

import websocket

from ..objects import Ref
from .cluster import Cluster
from .streams import STREAM_ERRORS, open_stream

_OUTPUT, _OUTCOME = 1, 3


def run_in_pod(cluster: Cluster, pod: Ref, container: str, command: list[str]) -> str | None:
    """Its output, or None if it could not be run or did not exit with 0."""
    query = urlencode({"container": container, "command": command, "stdout": "true"}, doseq=True)
    channels: dict[int, bytes] = defaultdict(bytes)
    with contextlib.suppress(*STREAM_ERRORS, ValueError):
        stream = open_stream(cluster, pod, f"exec?{query}")
        try:
            while not channels[_OUTCOME]:
                opcode, frame = stream.recv_data()
                if opcode == websocket.ABNF.OPCODE_CLOSE:
                    break
                if frame:
                    channels[frame[0]] += frame[1:]
        finally:
            stream.shutdown()
        if json.loads(channels[_OUTCOME]).get("status") == "Success":
            return cluster.client.redactor.scrub(channels[_OUTPUT].decode(errors="replace"))
    return None
