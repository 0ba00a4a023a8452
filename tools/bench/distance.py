"""A loopback relay that makes a server seem far away. It passes TLS through, so handshakes pay for their trips too."""

import asyncio
import contextlib
import threading
from collections.abc import Iterator
from urllib.parse import urlsplit


@contextlib.contextmanager
def far_away(server: str, round_trip: float) -> Iterator[str]:
    """Yields the URL at which `server` answers `round_trip` seconds later."""
    target, loop = urlsplit(server), asyncio.new_event_loop()

    async def carry(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        with contextlib.suppress(OSError):
            while chunk := await source.read(1 << 20):
                loop.call_later(round_trip / 2, sink.write, chunk)
        loop.call_later(round_trip / 2, sink.close)

    async def relay(from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        await asyncio.sleep(round_trip)  # TCP's own handshake, which loopback has already finished.
        from_server, to_server = await asyncio.open_connection(target.hostname, target.port)
        await asyncio.gather(carry(from_client, to_server), carry(from_server, to_client))

    listener = loop.run_until_complete(asyncio.start_server(relay, "127.0.0.1", 0))
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield f"https://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
    finally:
        asyncio.run_coroutine_threadsafe(asyncio.sleep(4 * round_trip), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        listener.close()
        loop.close()
