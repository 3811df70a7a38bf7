"""Following one person's landmarks through a video: past cuts, other people and their own absences."""

import math
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.core.progress import report
from shapelift.core.video import Frame, Video
from shapelift.face.landmarks.detection import detect
from shapelift.face.landmarks.locating import Detection, embedded_layers
from shapelift.face.landmarks.pyramid import Pyramid
from shapelift.face.model.dense_points import DENSE_POINTS
from shapelift.face.tracking.reidentification import (
    Appearance,
    Gallery,
    appearance_of,
    same_scene,
)
from shapelift.face.tracking.sightings import Reading, Sighting, in_between, sight
from shapelift.face.tracking.thumbnails import Thumbnail

# While a head is steady, the whole face is read only this often, in seconds, and between only eyes and mouth.
_READING_INTERVAL, _STEADY = 0.09, 0.14  # steady is a move of under this share of the crop's radius
# While the face is lost, every frame is searched for large faces, and one now and then for small ones.
_GLANCE_SIDE, _SEARCH_SIDE, _SEARCH_SECONDS = 480, 1280, 0.3
_ABRUPT = 0.08  # a change of appearance from one frame to the next that may be a cut
# Points this much less sure than usual are behind something; what is usual then rises slowly, frame by frame.
_COVERED, _HABITUATION = 1.3, 1.01
_MOST_TIMES_NAMED = 6
_TABLE = (1 + DENSE_POINTS, 3)


@dataclass(frozen=True, eq=False)
class LandmarkTrack:
    """One face in T frames. Its points and pictures are on disk, so that memory stays level."""

    times: np.ndarray
    found: np.ndarray
    """(T,) mask."""
    cuts: np.ndarray
    """(T,) mask of the frames whose face does not go on from the one before."""
    uncertainties: np.ndarray
    notes: tuple[str, ...]
    _file: BinaryIO
    _starts: np.ndarray
    """(T + 1,) of each frame's record in the file: a table of points, then a thumbnail."""

    def points(self, frame: int) -> tuple[np.ndarray, np.ndarray]:
        """(L, 2) pixels and their (L,) standard deviations, in a frame where the face was found."""
        table = self._read(frame)[0]
        return table[1:, :2], table[1:, 2]

    def thumbnail(self, frame: int) -> Thumbnail:
        table, jpeg = self._read(frame)
        left, top, zoom = table[0].tolist()
        return Thumbnail(jpeg, (left, top), zoom)

    def _read(self, frame: int) -> tuple[np.ndarray, bytes]:
        self._file.seek(self._starts[frame])
        record = self._file.read(self._starts[frame + 1] - self._starts[frame])
        table = np.frombuffer(record, np.float32, math.prod(_TABLE))
        return table.reshape(_TABLE).astype(float), record[table.nbytes :]


def _record(face: Detection, thumbnail: Thumbnail) -> bytes:
    table = np.vstack([(*thumbnail.corner, thumbnail.zoom), np.column_stack([face.points, face.sigma])])
    return np.float32(table).tobytes() + thumbnail.jpeg


@contextmanager
def follow(video: Video, face: int | None = None, interval: float = 0.0) -> Iterator[LandmarkTrack]:
    """The track of the largest face in the first frame that shows any, or of that rank by size (from 1).

    Frames that come sooner than `interval` seconds after the last are left out.
    """
    follower, rows = _Follower(face), list[tuple[float, bool, bool, float, int]]()
    with tempfile.TemporaryFile() as file:
        for time, found, is_cut in follower.run(_spaced(video, interval)):
            file.write(_record(*found) if found else b"")
            rows.append(
                (time, found is not None, is_cut, found[0].uncertainty if found else np.inf, file.tell())
            )
        report("Following the face", 1, 1)
        times, seen, cuts, uncertainties, ends = map(np.array, zip(*rows, strict=True))
        if not seen.any():
            raise follower.failure()
        yield LandmarkTrack(times, seen, cuts, uncertainties, follower.all_notes(), file, np.r_[0, ends])


def _spaced(video: Video, interval: float) -> Iterator[Frame]:
    last = -math.inf
    for done, frame in enumerate(video):
        report("Following the face", done, max(video.frame_count, done + 1))
        if frame.time >= last + interval:
            last = frame.time
            yield frame


class _Follower:
    def __init__(self, rank: int | None) -> None:
        self.rank, self.notes, self.person, self.others = rank, list[str](), Gallery(), Gallery()
        self.last: Sighting | None = None
        """The latest, however long ago."""
        self.strangers: list[float] = []
        """For each loss in which another face was seen, the first time that it was."""
        self.is_in_view = self.is_steady = False
        self.searched_at, self.most_faces, self.usual_spread = -math.inf, 0, math.inf

    def run(self, frames: Iterable[Frame]) -> Iterator[tuple[float, Reading | None, bool]]:
        """For each frame: its time, the face, and whether that came there by a jump."""
        waiting: list[Frame] = []
        for frame in frames:
            last = self.last
            if last and self.is_steady and frame.time < last.frame.time + _READING_INTERVAL:
                waiting.append(frame)
            elif last and waiting and (ahead := sight(frame, last.face.crop)) and self._goes_on(ahead):
                yield from ((each.time, in_between(each, last, ahead), False) for each in waiting)
                yield frame.time, self._accept(ahead), False
                waiting = []
            else:
                yield from map(self._step, [*waiting, frame])
                waiting = []
        yield from map(self._step, waiting)

    def all_notes(self) -> tuple[str, ...]:
        times = ", ".join(f"{time:.1f}" for time in self.strangers[:_MOST_TIMES_NAMED])
        times += ", ..." * (len(self.strangers) > _MOST_TIMES_NAMED)
        note = (
            f"The face at {times} s was taken for someone else's. If it is the same person in another scene, "
            "track that part alone, with the same `head`."
        )
        return (*self.notes, note) if times else tuple(self.notes)

    def failure(self) -> ShapeliftError:
        if self.most_faces:
            return ShapeliftError(
                f"there is no face {self.rank}: no frame shows over {self.most_faces}. Give a lower `face`.",
                option="face",
            )
        return ShapeliftError("no face was found in any frame. Give a video that shows one clearly.")

    def _step(self, frame: Frame) -> tuple[float, Reading | None, bool]:
        last = self.last
        found = sight(frame, last.face.crop) if last and self.is_in_view else None
        is_cut = not (
            last and found and (found.look.distance(last.look) < _ABRUPT or self._is_covered(found))
        )
        if is_cut and not (found and self._is_the_person(found.look, frame)):
            found = self._search(frame)
        if found is None:
            self.is_in_view = self.is_steady = False
        return frame.time, self._accept(found) if found else None, is_cut

    def _goes_on(self, found: Sighting) -> bool:
        """Whether this is the face of the last sighting, hardly moved or changed."""
        last = self.last
        return bool(
            last
            and found.face.crop.moved_from(last.face.crop) < _STEADY
            and found.look.distance(last.look) < _ABRUPT
        )

    def _accept(self, found: Sighting) -> Reading:
        if self.strangers and 0 < found.frame.time - self.strangers[-1] < _SEARCH_SECONDS:
            self.strangers.pop()  # it was the person after all
        is_covered = self.is_in_view and self._is_covered(found)
        self.is_steady = self._goes_on(found)
        self.last, self.is_in_view = found, True
        self.usual_spread = self.usual_spread * _HABITUATION if is_covered else found.spread
        if not is_covered:
            self.person.add(found.look)
        return found.face, found.thumbnail

    def _search(self, frame: Frame) -> Sighting | None:
        side = _GLANCE_SIDE
        if self.is_in_view or frame.time > self.searched_at + _SEARCH_SECONDS:
            side, self.searched_at = _SEARCH_SIDE, frame.time
        pixels = frame.pixels(side, exact_colors=False)
        pyramid, scale = Pyramid(pixels), max(frame.size) / max(pixels.shape[:2])
        faces = detect(embedded_layers(), pyramid, side**2, self.rank or 1)
        looks = [appearance_of(pyramid, face) for face in faces]
        self.most_faces = max(self.most_faces, len(faces))
        chosen = self._recognise(looks, frame, self.last) if self.last else self._first_choice(len(faces))
        if chosen is None:
            return None
        for look in looks[:chosen] + looks[chosen + 1 :]:
            self.others.add(look)
        return sight(frame, faces[chosen].scaled(scale).crop)

    def _first_choice(self, count: int) -> int | None:
        if count > 1 and self.rank is None and not self.notes:
            self.notes.append(
                f"{count} faces were in view, and the largest was followed. Choose with `face`."
            )
        return (self.rank or 1) - 1 if count >= (self.rank or 1) else None

    def _recognise(self, looks: list[Appearance], frame: Frame, last: Sighting) -> int | None:
        candidates = [index for index, look in enumerate(looks) if self._is_the_person(look, frame)]
        is_new_loss = not self.strangers or self.strangers[-1] < last.frame.time
        if len(looks) == 1 and not candidates and is_new_loss and not same_scene(last.frame, frame):
            self.strangers.append(frame.time)
        return min(candidates, key=lambda index: self.person.distance(looks[index]), default=None)

    def _is_the_person(self, look: Appearance, frame: Frame) -> bool:
        last = self.last
        return self.person.distance(look) < self.others.distance(look) and self.person.shows(
            look, lambda: last is not None and same_scene(last.frame, frame)
        )

    def _is_covered(self, found: Sighting) -> bool:
        return found.spread > _COVERED * self.usual_spread
