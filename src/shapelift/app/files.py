"""Files between the page and the server. No request names a path, and no message shows one."""

import hashlib
import io
import re
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from shapelift.app.store import store

_LONGEST_NAME = 200  # bytes; file systems take 255, and side files and temporary names add some

routes = APIRouter(prefix="/api/files")

_scratch = tempfile.TemporaryDirectory(prefix="shapelift-")
"""Holds the files in transit. It goes when the process ends, even in the middle of a job."""
_PRIVATE_PATH = re.compile(
    "|".join(
        re.escape(str(root)) + r"[/\\]\w+[/\\]?" for root in (Path(_scratch.name).resolve(), _scratch.name)
    )
)


def lasting_folder() -> "tempfile.TemporaryDirectory[str]":
    """A private folder that goes with the object returned."""
    return tempfile.TemporaryDirectory(dir=_scratch.name)


@contextmanager
def private_folder() -> Iterator[Path]:
    with lasting_folder() as folder:
        yield Path(folder)


def without_paths(message: str) -> str:
    """`message` with each file in transit under its own name alone."""
    return _PRIVATE_PATH.sub("", message)


def shown_notes(*notes: Iterable[str]) -> list[str]:
    """Each note once, as the page may show it."""
    return list(dict.fromkeys(without_paths(note) for each in notes for note in each))


@dataclass(frozen=True)
class File:
    name: str
    data: bytes

    @property
    def format(self) -> str:
        return Path(self.name).suffix.lower().removeprefix(".")

    def write(self, folder: Path) -> Path:
        (folder / self.name).write_bytes(self.data)
        return folder / self.name

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """The file, alone in a private folder, for as long as it takes to read it."""
        with private_folder() as folder:
            yield self.write(folder)


def file_name(name: str) -> str:
    """`name` as one harmless component of a path."""
    tail = name.encode(errors="replace")[-_LONGEST_NAME:].decode(errors="ignore")
    return re.sub(r'[\x00-\x1f<>:"/\\|?*]|^\.|^$', "_", tail)


@routes.post("")
async def receive(request: Request, name: str) -> str:
    """The key depends on the file alone, so that a document knows its file again after a restart."""
    file = File(file_name(name), await request.body())
    digest = await run_in_threadpool(hashlib.sha256, file.data)
    digest.update(file.name.encode())
    return store.add(file, digest.hexdigest()[:32])


def exported(name: str, save: Callable[[Path], Iterable[str] | None]) -> dict[str, Any]:
    """What `save` writes as `name`, with its notes, ready for `download`. Several files make a zip file."""
    with private_folder() as folder:
        path = folder / file_name(name)
        notes = shown_notes(save(path) or ())
        written = sorted(each for each in folder.rglob("*") if each.is_file())
        if len(written) == 1:
            file = File(written[0].name, written[0].read_bytes())
        else:
            content = io.BytesIO()
            with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                for each in written:
                    archive.write(each, each.relative_to(folder))
            file = File(f"{path.name if path.is_dir() else path.stem}.zip", content.getvalue())
    return {"key": store.add(file), "name": file.name, "notes": notes}


@routes.get("/{key}")
def download(key: str) -> Response:
    file = store.get(key, File)
    store.discard(key)
    disposition = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(file.name)}"}
    return Response(file.data, media_type="application/octet-stream", headers=disposition)
