"""In a pod, calls the API over a new connection each time. Like upstream's programs, it reads its roots once."""

import socket
import time
from pathlib import Path

import grpc

NAME = "api.ate-system.svc"
credentials = grpc.ssl_channel_credentials(Path("/run/client/roots.pem").read_bytes())
options = [("grpc.ssl_target_name_override", NAME), ("grpc.use_local_subchannel_pool", 1)]
token = [("authorization", f"Bearer {Path('/run/client/token').read_text()}")]
while True:
    try:
        with grpc.secure_channel(f"{socket.gethostbyname(NAME)}:443", credentials, options) as channel:
            channel.unary_unary("/ateapi.Control/ListAtespaces")(b"", timeout=2, metadata=token)
        print("ok", flush=True)
    except (grpc.RpcError, OSError) as error:
        print("failed", " ".join(str(error).split()), flush=True)
    time.sleep(0.25)
