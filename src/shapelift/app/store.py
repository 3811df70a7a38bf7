"""What the server holds for the pages: uploads and results, in memory only.

A page's document refers to them by key, and says which keys it needs. Those are never evicted.
"""

import secrets
import threading
import time
from typing import Any, TypeVar

from fastapi import APIRouter
from pydantic import BaseModel

from shapelift import ShapeliftError

T = TypeVar("T")

_UNCLAIMED_SECONDS = 3600  # longer than any job takes between an upload and the result that a page keeps
_CLOSED_DOCUMENTS = 6  # two tabs of three workspaces


class Store:
    """Values under keys that cannot be guessed, kept for as long as a document holds them."""

    def __init__(self) -> None:
        self._values: dict[str, Any] = {}
        self._unclaimed: dict[str, float] = {}
        """When each value that no document has held yet was added."""
        self._open: dict[str, set[str]] = {}
        self._closed: list[set[str]] = []
        """Oldest first. A page that goes may be reloading, or be opened again."""
        self._lock = threading.Lock()

    def add(self, value: object, key: str | None = None) -> str:
        key = key or secrets.token_hex(12)
        with self._lock:
            self._values[key], self._unclaimed[key] = value, time.monotonic()
        return key

    def get(self, key: str, kind: type[T]) -> T:
        value = self._values.get(key)
        if not isinstance(value, kind):
            raise ShapeliftError("The app was restarted and no longer holds this. Reload the page.")
        return value

    def discard(self, key: str) -> None:
        """Drop a value that has served its turn, unless a document holds it."""
        with self._lock:
            self._unclaimed.pop(key, None)
            if not any(key in keys for keys in (*self._open.values(), *self._closed)):
                self._values.pop(key, None)

    def hold(self, holder: str, keys: set[str]) -> set[str]:
        """Keep `keys` in place of what `holder` had. Returns those that are gone."""
        with self._lock:
            self._open[holder] = keys
            self._closed = [each for each in self._closed if not each <= keys]
            self._unclaimed = {
                key: added
                for key, added in self._unclaimed.items()
                if key not in keys and time.monotonic() - added < _UNCLAIMED_SECONDS
            }
            needed = set(self._unclaimed).union(*self._open.values(), *self._closed)
            self._values = {key: value for key, value in self._values.items() if key in needed}
            return keys - self._values.keys()

    def release(self, holder: str) -> None:
        with self._lock:
            if keys := self._open.pop(holder, None):
                self._closed = [*self._closed, keys][-_CLOSED_DOCUMENTS:]


store = Store()
routes = APIRouter(prefix="/api/holds")


class Holding(BaseModel):
    keys: set[str]


@routes.post("/{holder}")
def hold(holder: str, request: Holding) -> set[str]:
    return store.hold(holder, request.keys)


@routes.delete("/{holder}")
def release(holder: str) -> None:
    store.release(holder)
