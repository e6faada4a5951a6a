"""Reading a request within limits."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TypeVar

import msgspec
from starlette.requests import ClientDisconnect, Request

from nirdp.daemon.problems import RefusalError
from nirdp.errors import InputError

MAX_JSON_BYTES = 64 * 2**10
MAX_UPLOAD_BYTES = 8 * 2**20
MAX_HELD_BYTES = 24 * 2**20
BODY_S = 60

Record = TypeVar("Record")


class Bodies:
    def __init__(self) -> None:
        self._held = 0

    @asynccontextmanager
    async def read(self, request: Request, limit: int) -> AsyncIterator[bytes]:
        """The body, which counts towards a limit on all bodies until the block ends."""
        if int(request.headers.get("content-length", 0)) > limit:
            raise _too_large(limit)
        pieces, size = [], 0
        try:
            try:
                async with asyncio.timeout(BODY_S):
                    async for piece in request.stream():
                        pieces.append(piece)
                        size += len(piece)
                        self._held += len(piece)
                        if size > limit:
                            raise _too_large(limit)
                        if size > MAX_JSON_BYTES and self._held > MAX_HELD_BYTES:
                            cause = "Too many uploads are under way."
                            raise RefusalError(503, "limit", cause, "Send one at a time.", 2)
            except (TimeoutError, ClientDisconnect):
                cause = f"The body did not arrive within {BODY_S} s."
                raise RefusalError(408, "limit", cause, "Send it again.") from None
            content = b"".join(pieces)
            pieces.clear()
            yield content
        finally:
            self._held -= size


def decode_body(content: bytes, kind: type[Record]) -> Record:
    try:
        return msgspec.json.decode(content or b"{}", type=kind)
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        raise _invalid("body", error) from None


def decode_query(request: Request, kind: type[Record]) -> Record:
    try:
        terms = dict(request.query_params) if request.scope["query_string"] else {}
        return msgspec.convert(terms, kind, strict=False)
    except msgspec.ValidationError as error:
        raise _invalid("query", error) from None


def _invalid(part: str, error: Exception) -> InputError:
    return InputError(
        f"The request's {part} is not valid: {str(error).replace('`$.', '`')}.",
        "Correct it; /openapi.json describes each request.",
    )


def _too_large(limit: int) -> RefusalError:
    cause = f"The body is larger than the limit of {limit // 1024:,} kB."
    return RefusalError(413, "limit", cause, "Send less at a time.")
