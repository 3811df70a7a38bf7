"""Expressions and neutral heads of `face fit`: python -m benchmarks.face_expressions [PART...]."""

import sys
from functools import cache
from pathlib import Path

import numpy as np

from corpora.face_photos import eye_states, wild_photos
from corpora.faces import ict_file
from corpora.layout import CACHE
from shapelift import ShapeliftError, face
from shapelift.core.images import write_image
from shapelift.core.mesh import Mesh
from shapelift.core.nearest import SurfaceIndex
from shapelift.core.pictures import contact_sheet
from shapelift.face.model.controls import ARKIT, arkit_name
from shapelift.face.model.icp import best_similarity
from shapelift.face.pixels import Window

OUT = CACHE / "face_fitting"
_OPEN_LIPS = 0.06  # their gap over the distance between the outer eye corners
_SHEET_PHOTOS, _SHEET_SIDE = 50, 200


def controls() -> None:
    """Each control rendered alone at 0.9 on a random head, and fitted with the embedded landmarker."""
    missed = []
    for index, name in enumerate(ARKIT):
        head = face.sample(seed=index % 4, spread=0.7, texture_size=None).with_expression({name: 0.9})
        picture = face.render(head, background=(120, 130, 140))
        found = dict(face.fit(picture, texture_size=None).views[0].controls)
        own, stranger = found.pop(name), max(found, key=found.get)
        if own <= 0.55 or found[stranger] >= 0.5:
            missed.append(f"{name} {own:.2f} ({stranger} {found[stranger]:.2f})")
    print(f"controls that come back: {len(ARKIT) - len(missed)} of {len(ARKIT)}; missed: {', '.join(missed)}")


def _labelled_face(file: Path) -> face.Landmarks | None:
    """Of the faces that the landmarker finds, the one that was labelled."""
    truth = wild_photos()[file]
    misses = {each: np.abs(each.points[:68] - truth).mean() for each in face.find_landmarks(file)}
    nearest = min(misses, key=misses.get, default=None)
    return nearest if nearest and misses[nearest] < 0.3 * np.ptp(truth, axis=0).max() else None


@cache
def _wild_fit(file: Path) -> face.Head | None:
    try:
        return (found := _labelled_face(file)) and face.fit(file, landmarks=found, texture_size=512)
    except ShapeliftError:
        return None


def _sheet() -> list[Path]:
    return list(wild_photos())[:: len(wild_photos()) // _SHEET_PHOTOS][:_SHEET_PHOTOS]


def _gap(points: np.ndarray) -> float:
    return np.linalg.norm(points[[61, 62, 63]] - points[[67, 66, 65]], axis=1).mean()


def _span(points: np.ndarray) -> float:
    return np.linalg.norm(points[45] - points[36])


def _projected(head: face.Head) -> np.ndarray:
    return head.project(head.model.landmarks["ibug68"])


def wild() -> None:
    """Lips and lids of the sheet's photos and of all with a shut eye, against the 300-W authors' points."""
    files = [file for file, truth in wild_photos().items() if file in _sheet() or eye_states(truth)[0].any()]
    fits = [(wild_photos()[file], head) for file in files if (head := _wild_fit(file))]
    gaps = [_gap(_projected(h)) / _gap(truth) for truth, h in fits if _gap(truth) > _OPEN_LIPS * _span(truth)]
    shut, wide = eye_states(np.array([truth for truth, _ in fits]))
    blinks = np.array(
        [[h.views[0].controls[f"eyeBlink{side}"] for side in ("Right", "Left")] for _, h in fits]
    )
    errors = [np.linalg.norm(_projected(h) - truth, axis=1)[17:].mean() / _span(truth) for truth, h in fits]
    print(
        f"{len(fits)} of {len(files)} fit, {np.mean(errors):.2%} from the labelled points; "
        f"gap of {len(gaps)} open mouths over the true one: {np.median(gaps):.2f}; eyeBlink over 0.6 on "
        f"{(blinks[shut] > 0.6).mean():.0%} of {shut.sum()} shut eyes, under 0.3 on "
        f"{(blinks[wide] < 0.3).mean():.1%} of {wide.sum()} open ones"
    )


def residual() -> None:
    """How closely our model and ICT-FaceKit, each with its rig, meet the landmarks of expressive faces."""
    models, options, errors = (
        (face.load_model(), face.load_model(ict_file())),
        face.FitOptions(photometric=False),
        [],
    )
    for file, truth in list(wild_photos().items())[::2]:
        is_expressive = _gap(truth) > _OPEN_LIPS * _span(truth) or eye_states(truth)[0].any()
        if is_expressive and (found := _labelled_face(file)):
            try:
                heads = [face.fit(file, model=each, landmarks=found, options=options) for each in models]
            except ShapeliftError:
                continue
            misses = [head.project(head.model.landmarks["dense"]) - found.points for head in heads]
            errors.append(np.nanmean(np.linalg.norm(misses, axis=2), axis=1) / _span(truth))
    ours, theirs = np.mean(errors, axis=0)
    print(f"{len(errors)} expressive faces: ours {ours:.2%}, ICT's {theirs:.2%}, {ours / theirs:.2f}")


def neutral() -> None:
    """Contact sheets of 50 neutral heads from the front and the side, with their notes."""
    pictures, captions = [], []
    for number, file in enumerate(_sheet()):
        photo, truth, head = face.as_photo(file), wild_photos()[file], _wild_fit(file)
        reach = np.ptp(truth, axis=0).max()
        window = Window.around(truth.mean(axis=0)[None], reach, _SHEET_SIDE / 2 / reach, photo.full_size)
        crop = np.full((_SHEET_SIDE, _SHEET_SIDE, 3), 255, np.uint8)
        crop[: window.shape[0], : window.shape[1]] = window.cut(photo)
        rest = head and head.with_expression({})
        views = [
            face.render(rest, rest.portrait_camera(_SHEET_SIDE, yaw=yaw)) if rest else crop for yaw in (0, 70)
        ]
        pictures.append(np.hstack([crop, *views]))
        captions.append(f"{number}: " + ("refused" if head is None else " ".join(head.notes)[:80]))
    for start in range(0, len(pictures), 18):
        sheet = contact_sheet(pictures[start : start + 18], captions[start : start + 18], 3)
        write_image(OUT / f"neutral-{start // 18}.jpg", sheet)
    print(f"see {OUT}/neutral-*.jpg")


def distance() -> None:
    """How far our rig and our mean lie from ICT-FaceKit's, on our skin against their nearest points."""
    ours, ict = face.load_model(), face.load_model(ict_file(), complete=False)
    skin, their_skin = (each.in_region(face.Region.FACE, face.Region.HEAD) for each in (ours, ict))
    faces = ict.mean.faces[their_skin[ict.mean.faces].all(axis=1)]
    index, points = SurfaceIndex(Mesh(ict.mean.vertices, faces)), ours.mean.vertices[skin]
    inset = 0.6 * ours.mean.vertex_normals[skin]  # just under the skin, touching lips are told apart
    for _ in range(10):
        nearest = index.closest(points)[0].interpolate(faces, ict.mean.vertices)
        points = best_similarity(points, nearest, 1.0 * ours.in_region(face.Region.FACE)[skin])(points)
    found = index.closest(points - inset)[0]

    def carried(fields: np.ndarray) -> np.ndarray:
        return np.array([found.interpolate(faces, field).ravel() for field in fields])

    members = np.equal.outer(ARKIT, [arkit_name(name) for name in ict.controls])
    theirs = (members @ carried(ict.control_offsets(ict.mean.vertices)))[members.any(axis=1)]
    moves = ours.control_offsets(ours.mean.vertices)[members.any(axis=1)][:, skin].reshape(len(theirs), -1)
    lengths = np.linalg.norm(moves, axis=1) * np.linalg.norm(theirs, axis=1)
    cosines = (moves * theirs).sum(axis=1)[lengths > 0] / lengths[lengths > 0]
    print(
        f"cosine of {len(cosines)} controls: median {np.median(cosines):.2f}, at most {cosines.max():.2f}; "
        f"means apart by {index.closest(points)[1].mean():.2f} mm"
    )


PARTS = {part.__name__: part for part in (controls, wild, residual, neutral, distance)}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
