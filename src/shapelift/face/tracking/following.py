"""Following one person's landmarks through a video: past cuts, other people and their own absences."""

import math
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.core.progress import report
from shapelift.core.video import Frame, Video
from shapelift.face.landmarks.crops import Crop
from shapelift.face.landmarks.detection import detect, is_face, same_face
from shapelift.face.landmarks.locating import Detection, embedded_layers, locate, refine
from shapelift.face.landmarks.pyramid import Pyramid
from shapelift.face.model.dense_points import DENSE_POINTS
from shapelift.face.tracking.reidentification import (
    OTHER_LIGHT,
    SAME_PERSON,
    Appearance,
    Gallery,
    appearance_of,
    same_scene,
)

_WORKING_RADIUS = 110  # pixels of a crop; the close-ups see no finer
_REACH = 2.2  # of the part of a frame that is read, over the crop's radius
_STEADY = 0.12  # a crop that moved further than this share of its radius is read again
# While the face is lost, every frame is searched for large faces, and one now and then for small ones.
_GLANCE_SIDE, _SEARCH_SIDE, _SEARCH_SECONDS = 480, 1280, 0.3
_ABRUPT = 0.08  # a change of appearance from one frame to the next that may be a cut
# Points this much less sure than usual are behind something; what is usual then rises slowly, frame by frame.
_COVERED, _HABITUATION = 1.3, 1.01
_MOST_TIMES_NAMED = 6
_RECORD = (DENSE_POINTS, 3)


@dataclass(frozen=True, eq=False)
class LandmarkTrack:
    """One face in T frames. Its points are on disk, so that memory does not grow with the video."""

    times: np.ndarray
    found: np.ndarray
    """(T,) mask."""
    cuts: np.ndarray
    """(T,) mask of the frames whose face does not go on from the one before."""
    uncertainties: np.ndarray
    notes: tuple[str, ...]
    _file: BinaryIO

    def points(self, frame: int) -> tuple[np.ndarray, np.ndarray]:
        """(L, 2) pixels and their (L,) standard deviations, in a frame where the face was found."""
        size = 4 * math.prod(_RECORD)
        self._file.seek(frame * size)
        record = np.frombuffer(self._file.read(size), np.float32).reshape(_RECORD).astype(float)
        return record[:, :2], record[:, 2]


@contextmanager
def follow(video: Video, face: int | None = None, interval: float = 0.0) -> Iterator[LandmarkTrack]:
    """The track of the largest face in the first frame that shows any, or of that rank by size (from 1).

    Frames that come sooner than `interval` seconds after the last are left out.
    """
    follower, rows = _Follower(face), list[tuple[float, bool, bool, float]]()
    with tempfile.TemporaryFile() as file:
        for done, frame in enumerate(video):
            report("Following the face", done, max(video.frame_count, done + 1))
            if rows and frame.time < rows[-1][0] + interval:
                continue
            found, is_cut = follower.step(frame)
            record = np.zeros(_RECORD) if found is None else np.column_stack([found.points, found.sigma])
            file.write(np.float32(record).tobytes())
            rows.append((frame.time, found is not None, is_cut, found.uncertainty if found else np.inf))
        report("Following the face", 1, 1)
        times, seen, cuts, uncertainties = map(np.array, zip(*rows, strict=True))
        if not seen.any():
            raise follower.failure()
        yield LandmarkTrack(times, seen, cuts, uncertainties, follower.all_notes(), file)


class _Follower:
    def __init__(self, rank: int | None) -> None:
        self.layers, self.rank, self.notes = embedded_layers(), rank, list[str]()
        self.person, self.others = Gallery(), Gallery()
        self.crop: Crop | None = None
        self.frame: Frame | None = None
        """The last one in which the face was found."""
        self.unchecked: list[float] = []
        """The times of the cuts after which a face was taken on trust."""
        self.look: Appearance | None = None
        """In the last frame, if the face was found there."""
        self.searched_at, self.most_faces, self.usual_spread = -math.inf, 0, math.inf

    def step(self, frame: Frame) -> tuple[Detection | None, bool]:
        """The face in the next frame, and whether it came there by a jump."""
        last, crop = self.look, self.crop
        found = self._read(frame, crop) if crop and last else None
        is_abrupt = bool(found and last and found[1].distance(last) > _ABRUPT)
        if found and is_abrupt and not (self._is_covered(found[0]) or self._is_the_person(found[1])):
            found = None
        is_cut = is_abrupt or not found
        found = found or self._search(frame)
        if not found:
            self.look = None
            return None, False
        face, self.look = found
        self.crop, self.frame = face.crop, frame
        is_covered = self._is_covered(face)
        self.usual_spread = _spread(face) if not is_covered else self.usual_spread * _HABITUATION
        if not is_covered or not last:
            self.person.add(self.look)
        return face, is_cut and not (is_covered and last)

    def all_notes(self) -> tuple[str, ...]:
        times = ", ".join(f"{time:.1f}" for time in self.unchecked[:_MOST_TIMES_NAMED])
        times += ", ..." * (len(self.unchecked) > _MOST_TIMES_NAMED)
        note = f"The scene changes at {times} s, and the one face in it was taken for the same person."
        return (*self.notes, note) if times else tuple(self.notes)

    def failure(self) -> ShapeliftError:
        if self.most_faces:
            return ShapeliftError(
                f"there is no face {self.rank}: no frame shows over {self.most_faces}. Give a lower `face`.",
                option="face",
            )
        return ShapeliftError("no face was found in any frame. Give a video that shows one clearly.")

    def _read(self, frame: Frame, crop: Crop) -> tuple[Detection, Appearance] | None:
        """The face that is near `crop`. Only that part of the frame is read, at the size that is needed."""
        halvings = max(0, int(math.log2(abs(crop.axis) / _WORKING_RADIUS)))
        pixels = frame.pixels(max(frame.size) >> halvings, exact_colors=False)
        zoom = max(pixels.shape[:2]) / max(frame.size)
        middle, reach = zoom * np.array([crop.center.real, crop.center.imag]), _REACH * zoom * abs(crop.axis)
        (left, top), (right, bottom) = np.clip(
            [middle - reach, middle + reach], 0, pixels.shape[1::-1]
        ).astype(int)
        if min(right - left, bottom - top) < reach / 4:
            return None
        pyramid, corner = Pyramid(pixels[top:bottom, left:right]), complex(left, top)
        crop = Crop(crop.center * zoom - corner, crop.axis * zoom)
        face = locate(self.layers, pyramid, crop)
        if face.crop.moved_from(crop) > _STEADY and same_face(face.crop, crop):
            face = locate(self.layers, pyramid, face.crop)
        if not is_face(face, expected=True) or not same_face(face.crop, crop):
            return None
        face = refine(self.layers, pyramid, face)
        return face.scaled(1 / zoom, corner / zoom), appearance_of(pyramid, face)

    def _search(self, frame: Frame) -> tuple[Detection, Appearance] | None:
        side = _GLANCE_SIDE
        if self.look or frame.time > self.searched_at + _SEARCH_SECONDS:
            side, self.searched_at = _SEARCH_SIDE, frame.time
        pixels = frame.pixels(side, exact_colors=False)
        pyramid, scale = Pyramid(pixels), max(frame.size) / max(pixels.shape[:2])
        faces = detect(self.layers, pyramid, side**2)
        looks = [appearance_of(pyramid, face) for face in faces]
        self.most_faces = max(self.most_faces, len(faces))
        chosen = self._recognise(looks, frame) if self.person.looks else self._first_choice(len(faces))
        if chosen is None:
            return None
        for look in looks[:chosen] + looks[chosen + 1 :]:
            self.others.add(look)
        return self._read(frame, faces[chosen].scaled(scale).crop)

    def _first_choice(self, count: int) -> int | None:
        if count > 1 and self.rank is None and not self.notes:
            self.notes.append(
                f"{count} faces were in view, and the largest was followed. Choose with `face`."
            )
        return (self.rank or 1) - 1 if count >= (self.rank or 1) else None

    def _recognise(self, looks: list[Appearance], frame: Frame) -> int | None:
        candidates = [index for index, look in enumerate(looks) if self._is_the_person(look)]
        # In another scene the light is another, and colours say little. A face that is alone is trusted.
        if (
            not candidates
            and len(looks) == 1
            and self.frame
            and self._may_be_the_person(looks[0])
            and not same_scene(self.frame, frame)
        ):
            self.unchecked.append(frame.time)
            return 0
        return min(candidates, key=lambda index: self.person.distance(looks[index]), default=None)

    def _is_the_person(self, look: Appearance) -> bool:
        return self.person.distance(look) < min(SAME_PERSON, self.others.distance(look))

    def _may_be_the_person(self, look: Appearance) -> bool:
        return self.person.distance(look) < OTHER_LIGHT and self.others.distance(look) > SAME_PERSON

    def _is_covered(self, face: Detection) -> bool:
        return _spread(face) > _COVERED * self.usual_spread


def _spread(face: Detection) -> float:
    return float(face.sigma.mean()) / abs(face.crop.axis)
