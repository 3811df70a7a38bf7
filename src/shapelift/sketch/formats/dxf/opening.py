"""Opening DXF files as simple exporters write them."""

import io
import re
from itertools import pairwise
from pathlib import Path
from typing import Any

import ezdxf
from ezdxf import recover
from ezdxf.lldxf.validator import is_binary_dxf_file

_SUBCLASSES = {
    b"LWPOLYLINE": b"AcDbPolyline",
    b"SPLINE": b"AcDbSpline",
    b"ELLIPSE": b"AcDbEllipse",
    b"MTEXT": b"AcDbMText",
    b"HATCH": b"AcDbHatch",
    b"MULTILEADER": b"AcDbMLeader",
}
"""ezdxf reads the entities that are newer than R12 only if they have their subclass markers."""
_HEADER = b"0\nSECTION\n2\nHEADER\n9\n$ACADVER\n1\nAC1015\n0\nENDSEC\n"
_HANDLES, _COMMON = (b"5", b"330"), (b"6", b"8", b"48", b"60", b"62", b"67", b"370", b"420")


def open_dxf(path: Path) -> Any:
    if is_binary_dxf_file(str(path)):
        return ezdxf.readfile(path)
    # With padded lines, ezdxf would find no entities.
    lines = [line.rstrip() for line in path.read_bytes().removeprefix(b"\xef\xbb\xbf").strip().splitlines()]
    marked, done = [], 0
    starts = [at for at in range(0, len(lines) - 1, 2) if lines[at].lstrip() == b"0"]
    for first, stop in pairwise(starts):
        subclass = _SUBCLASSES.get(lines[first + 1])
        if subclass and subclass not in lines[first:stop]:
            marked += [*lines[done : first + 2], *_with_markers(lines[first + 2 : stop], subclass)]
            done = stop
    content = b"\n".join([*marked, *lines[done:], b""])
    if any(lines[at + 1] in _SUBCLASSES for at in starts):
        # ezdxf strips the markers from a file that calls itself R12, or says nothing.
        content = re.sub(rb"(\$ACADVER\n *1\n)AC100\d", rb"\1AC1015", content, count=1)
        content = content if b"$ACADVER" in content else _HEADER + content
    return recover.read(io.BytesIO(content))[0]


def _with_markers(lines: list[bytes], subclass: bytes) -> list[bytes]:
    tags = [(code.lstrip(), value) for code, value in zip(lines[::2], lines[1::2], strict=True)]
    marked = [
        *(tag for tag in tags if tag[0] in _HANDLES),
        (b"100", b"AcDbEntity"),
        *(tag for tag in tags if tag[0] in _COMMON),
        (b"100", subclass),
        *(tag for tag in tags if tag[0] not in (*_HANDLES, *_COMMON, b"100")),
    ]
    return [line for tag in marked for line in tag]
