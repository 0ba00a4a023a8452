"""What the doubles share: their build, their node, and a loop that outlives its errors."""

import base64
import json
import time
from pathlib import Path

from kubernetes_client import ACCOUNT

BUILD = json.loads(Path("/opt/double/build.json").read_text())


def own_node():
    """The pod's own token names it."""
    claims = (ACCOUNT / "token").read_text().split(".")[1]
    return json.loads(base64.urlsafe_b64decode(claims + "=="))["kubernetes.io"]["node"]["name"]


def forever(step, seconds=0.5, errors=(OSError,)):
    while True:
        try:
            step()
        except errors as error:
            print(f"will try again: {error}", flush=True)
        time.sleep(seconds)
