"""Routes as typed functions. Their annotations both check requests and make the OpenAPI document.

A function takes `daemon`, and as it needs them: `query` and `body` (a Struct, or for `body` the
bytes), `request`, `key` (the idempotency key) and the path's parameters. A plain function runs on
a worker thread.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar, get_type_hints

JSON = "application/json"
Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Endpoint:
    """
    Attributes:
        public: Needs no token.
        repeatable: Takes an idempotency key.
        media: What a function that returns a Response answers with.
        json_body: What a body of bytes holds if it is sent as JSON.
    """

    method: str
    path: str
    function: Callable[..., Any]
    status: int = 200
    public: bool = False
    repeatable: bool = False
    media: tuple[str, ...] = ()
    json_body: type | None = None
    parameters: dict[str, Any] = field(init=False)
    result: Any = field(init=False)
    is_async: bool = field(init=False)

    def __post_init__(self) -> None:
        hints = get_type_hints(self.function)
        object.__setattr__(self, "result", hints.pop("return"))
        object.__setattr__(self, "parameters", hints)
        object.__setattr__(self, "is_async", inspect.iscoroutinefunction(self.function))


class Endpoints(list[Endpoint]):
    def route(self, method: str, path: str, **details: Any) -> Callable[[Function], Function]:
        def add(function: Function) -> Function:
            self.append(Endpoint(method, path, function, **details))
            return function

        return add
