"""Text as people save it."""

import locale
import unicodedata

# Unicode, then what this machine's spreadsheets write. A wider choice misreads short tables.
_ENCODINGS = ("utf_8", "utf_16", "utf_32", locale.getencoding(), "cp1252", "latin_1")


def decode(data: bytes) -> str:
    """The text of `data`, without its byte-order mark and with line ends as "\\n"."""
    from charset_normalizer import from_bytes

    readings = from_bytes(data, threshold=100.0, cp_isolation=list(_ENCODINGS))
    # Valid UTF-8 is no accident, however odd its symbols look to the library.
    text = str(min(readings, key=lambda each: "utf_8" not in each.could_be_from_charset, default=""))
    return text.replace("\r\n", "\n").replace("\r", "\n")


def folded(name: str) -> str:
    """A key under which names are equal whatever their letter case, width, spaces and normal form."""
    return unicodedata.normalize("NFKC", name.strip().casefold())


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """As in "1 line", "2,000 lines" and, with `plural`, "3 vertices"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
