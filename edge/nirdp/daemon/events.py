"""Server-sent events, from the daemon's event loop to each listener."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager

import msgspec

from nirdp.daemon.problems import RefusalError

MAX_STREAMS = 16
MAX_BACKLOG = 256
KEEP_ALIVE_S = 15

Backlog = asyncio.Queue[bytes]


class Events:
    def __init__(self) -> None:
        self._backlogs: set[Backlog] = set()
        self._ended: set[Backlog] = set()
        self._status: bytes | None = None

    def __len__(self) -> int:
        return len(self._backlogs)

    def publish(self, name: str, record: object) -> None:
        """A listener that has fallen behind is cut off, so that it knows it has missed some."""
        message = b"event: %s\ndata: %s\n\n" % (name.encode(), msgspec.json.encode(record))
        if name == "status":
            self._status = message
        for backlog in self._backlogs - self._ended:
            if backlog.qsize() < MAX_BACKLOG:
                backlog.put_nowait(message)
            else:
                self._end(backlog)

    def close(self) -> None:
        for backlog in self._backlogs:
            self._end(backlog)

    @contextmanager
    def listening(self) -> Iterator[AsyncIterator[bytes]]:
        """It begins with the status last published, since only changes from that follow."""
        if len(self) >= MAX_STREAMS:
            raise RefusalError(
                503,
                "limit",
                f"{MAX_STREAMS} event streams are open, which is the limit.",
                "Close one, or poll /v1/status.",
                KEEP_ALIVE_S,
            )
        backlog: Backlog = asyncio.Queue()
        if self._status:
            backlog.put_nowait(self._status)
        self._backlogs.add(backlog)
        try:
            yield _drain(backlog)
        finally:
            self._backlogs.remove(backlog)
            self._ended.discard(backlog)

    def _end(self, backlog: Backlog) -> None:
        self._ended.add(backlog)
        backlog.put_nowait(b"")


async def _drain(backlog: Backlog) -> AsyncIterator[bytes]:
    while True:
        try:
            async with asyncio.timeout(KEEP_ALIVE_S):
                message = await backlog.get()
        except TimeoutError:
            message = b":\n\n"
        if not message:
            return
        yield message
