"""Makes a network namespace, and lets clients on the machine's loopback reach one address inside it.

Usage: relay.py ADDRESS PORT. A socket stays in the namespace where it was opened, so no link or route is needed.
"""

import contextlib
import ctypes
import socket
import sys
import threading

CLONE_NEWNET = 0x40000000


def forward(source, sink):
    try:
        source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(1 << 16):
            sink.sendall(data)
        ending = socket.SHUT_WR
    except OSError:
        ending = socket.SHUT_RDWR
    with contextlib.suppress(OSError):
        sink.shutdown(ending)


def relay(outside, target):
    with outside, contextlib.suppress(OSError), socket.create_connection(target) as inside:
        replies = threading.Thread(target=forward, args=(inside, outside))
        replies.start()
        forward(outside, inside)
        replies.join()


def main(address, port):
    listener = socket.create_server(("127.0.0.1", port), backlog=512)
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), "cannot make a network namespace")
    print("isolated", flush=True)
    while True:
        threading.Thread(target=relay, args=(listener.accept()[0], (address, port))).start()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
