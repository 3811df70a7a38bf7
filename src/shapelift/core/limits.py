"""Size limits shared by all parts, set well above what users bring."""

from shapelift.core.errors import ShapeliftError

MAX_FILE_BYTES = 2_000_000_000
MAX_FACES = 20_000_000
MAX_PIXELS = 210_000_000


def check_limit(count: int, limit: int, what: str, remedy: str) -> None:
    """Refuse `count` of `what` (a plural noun) above `limit`."""
    if count > limit:
        raise ShapeliftError(f"{count:,} {what} is over the limit of {limit:,}. {remedy}")
