"""What the server remembers between requests: in memory only, and only the newest few."""

import secrets
import threading
from collections import OrderedDict
from typing import Generic, TypeVar

from shapelift import ShapeliftError

T = TypeVar("T")


class Store(Generic[T]):
    """Values under keys that cannot be guessed; the least recently used make room."""

    def __init__(self, what: str, capacity: int) -> None:
        self._what, self._capacity = what, capacity
        self._values: OrderedDict[str, T] = OrderedDict()
        self._lock = threading.Lock()

    def add(self, value: T) -> str:
        key = secrets.token_hex(12)
        with self._lock:
            self._values[key] = value
            if len(self._values) > self._capacity:
                self._values.popitem(last=False)
        return key

    def __getitem__(self, key: str) -> T:
        with self._lock:
            if key not in self._values:
                raise ShapeliftError(f"The app no longer holds that {self._what}. Open it again.")
            self._values.move_to_end(key)
            return self._values[key]
