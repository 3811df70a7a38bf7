"""Files and arrays between the page and the server. No request ever names a path."""

import base64
import io
import re
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from fastapi import APIRouter, Request, Response

from shapelift import ShapeliftError
from shapelift.app.store import Store

if TYPE_CHECKING:
    import numpy as np

routes = APIRouter(prefix="/api/files")

_scratch = tempfile.TemporaryDirectory(prefix="shapelift-")
"""Holds the files in transit. It goes when the process ends, even in the middle of a job."""


@contextmanager
def private_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=_scratch.name) as folder:
        yield Path(folder)


@dataclass(frozen=True)
class Upload:
    name: str
    data: bytes

    @property
    def format(self) -> str:
        return Path(self.name).suffix.lower().removeprefix(".")

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """The upload as a file, alone in a private folder, for as long as it takes to read it."""
        with private_folder() as folder:
            path = folder / self.name
            path.write_bytes(self.data)
            try:
                yield path
            except ShapeliftError as error:
                raise ShapeliftError(error.message, self.name) from error


uploads: Store[Upload] = Store("file", 16)


def _file_name(name: str) -> str:
    """`name` as one harmless component of a path."""
    return re.sub(r'[\x00-\x1f<>:"/\\|?*]|^\.|^$', "_", name[-60:])


@routes.post("")
async def receive(request: Request, name: str) -> dict[str, str]:
    return {"file": uploads.add(Upload(_file_name(name), await request.body()))}


def download(name: str, save: Callable[[Path], object]) -> Response:
    """What `save` writes as `name`; a zip file if it writes more, as an OBJ with its texture does."""
    with private_folder() as folder:
        path = folder / _file_name(name)
        try:
            save(path)
        except ShapeliftError as error:
            raise ShapeliftError(error.message, path.name) from error
        files = sorted(folder.iterdir())
        name, data = path.name, path.read_bytes()
        if len(files) > 1:
            packed = io.BytesIO()
            with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
                for file in files:
                    archive.write(file, file.name)
            name, data = f"{path.stem}.zip", packed.getvalue()
    disposition = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}"}
    return Response(data, media_type="application/octet-stream", headers=disposition)


def floats(array: "np.ndarray") -> dict[str, str]:
    """An array that the page turns into a flat Float32Array."""
    return {"$float32": base64.b64encode(array.astype("<f4").tobytes()).decode()}


def integers(array: "np.ndarray") -> dict[str, str]:
    """An array that the page turns into a flat Uint32Array."""
    return {"$uint32": base64.b64encode(array.astype("<u4").tobytes()).decode()}
