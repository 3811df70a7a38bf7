"""The embedded landmarker on people it never trained on, beside MediaPipe.

`python -m benchmarks.face_landmarks [wild] [small] [photos] [hardships] [false_faces]`
"""

import math
import sys
import time
from collections.abc import Callable
from importlib.resources import files

import numpy as np
from PIL import Image, ImageFilter

from corpora.face_photos import eye_ratios, eye_states, wild_photos
from corpora.faces import Shot, photo_set
from harness import mediapipe
from shapelift.core.images import read_image
from shapelift.face.landmarks import find_faces
from shapelift.face.model.dense_points import from_mediapipe
from shapelift.face.model.schemes import SCHEMES

# Pictures that scikit-image ships and that show no human face. Training sees none of them.
SCENES = [
    "brick.png",
    "cell.png",
    "chelsea.png",
    "clock_motion.png",
    "coffee.png",
    "coins.png",
    "grass.png",
    "gravel.png",
    "horse.png",
    "hubble_deep_field.jpg",
    "ihc.png",
    "logo.png",
    "moon.png",
    "motorcycle_left.png",
    "motorcycle_right.png",
    "page.png",
    "retina.jpg",
    "rocket.jpg",
    "text.png",
]
MEASURED = [36, 39, 42, 45, 33, 48, 54, 51, 57, 8]
MEASURED_PLACED = [SCHEMES["webmorph189"].to_68[index] for index in MEASURED]
MEASURED_MEDIAPIPE = [33, 133, 362, 263, 2, 61, 291, 0, 17, 152]

Hardship = Callable[[Image.Image, np.ndarray, np.random.Generator], tuple[Image.Image, np.ndarray]]


def scene(name: str) -> Image.Image:
    return Image.fromarray(read_image(str(files("skimage.data") / name)).pixels)


def error(points: np.ndarray, truth: np.ndarray) -> float:
    """Mean distance at the ten measured points, in % of the distance between the outer eye corners."""
    return 100 * np.linalg.norm(points - truth, axis=1).mean() / np.linalg.norm(truth[0] - truth[3])


def tenth_of_frame(image, points, rng):
    frame = scene(rng.choice(["coffee.png", "motorcycle_left.png", "rocket.jpg", "brick.png"])).resize(
        (1600, 1200)
    )
    zoom = 160 / (1.6 * np.linalg.norm(points[0] - points[3]))  # a face is 1.6 eye spans wide
    small = image.resize((round(image.width * zoom), round(image.height * zoom)))
    corner = rng.integers(0, np.subtract(frame.size, small.size))
    frame.paste(small, tuple(corner))
    return frame, points * np.divide(small.size, image.size) + corner


def rolled(degrees: float) -> Hardship:
    def roll(image, points, rng):
        angle, middle = degrees * rng.choice([-1, 1]), complex(*image.size) / 2
        turned = (points @ [1, 1j] - middle) * np.exp(-1j * np.radians(angle)) + middle
        return image.rotate(angle, Image.Resampling.BICUBIC), np.column_stack([turned.real, turned.imag])

    return roll


def dim(image, points, rng):
    pixels = 0.12 * np.asarray(image) + rng.normal(0, 2.5, (image.height, image.width, 3))
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), points


def blurred(image, points, rng):
    return image.filter(ImageFilter.GaussianBlur(0.04 * math.dist(points[0], points[3]))), points


def covered(image, points, rng):
    side = round(0.7 * np.linalg.norm(points[0] - points[3]))
    image, corner = image.copy(), points[rng.integers(len(points))] - side / 2
    image.paste(scene("coffee.png").resize((side, side)), tuple(corner.astype(int)))
    return image, points


HARDSHIPS: dict[str, Hardship] = {
    "a tenth of the frame, off centre": tenth_of_frame,
    "rolled by 45 degrees": rolled(45),
    "rolled by 90 degrees": rolled(90),
    "dim and noisy": dim,
    "blurred": blurred,
    "grey": lambda image, points, rng: (image.convert("L").convert("RGB"), points),
    "partly covered": covered,
}


def is_found(shot: Shot, faces: list) -> bool:
    """One face, near the supplied points; in a profile, which has none, with its nose the right way."""
    if len(faces) != 1:
        return False
    points = faces[0].points
    if shot.is_profile:
        reach = (points[30, 0] - points[[0, 16], 0].mean()) / abs(points[8, 1] - points[27, 1])
        return reach * (-1 if "left" in shot.view else 1) > 0.5
    return error(points[MEASURED], shot.mediapipe[MEASURED_MEDIAPIPE]) < 15


def wild_errors(points: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(...,) mean distance at the inner 51 points, in % of the distance between the outer eye corners."""
    distances = np.linalg.norm(points[..., 17:68, :] - truth[..., 17:, :], axis=-1).mean(axis=-1)
    return np.nan_to_num(
        100 * distances / np.linalg.norm(truth[..., 36, :] - truth[..., 45, :], axis=-1), nan=np.inf
    )


def nearest_face(faces: list[np.ndarray], truth: np.ndarray) -> np.ndarray:
    return min(
        [each[:68] for each in faces] + [np.nan * truth], key=lambda points: wild_errors(points, truth)
    )


def wild() -> None:
    photos, found = wild_photos(), {}
    truth, theirs, start = (
        np.array(list(photos.values())),
        mediapipe.photo_points(list(photos)),
        time.process_time(),
    )
    candidates = {
        "shapelift": [[each.points for each in find_faces(read_image(path).pixels)] for path in photos]
    }
    print(f"Time a photo, read from its file: {1000 * (time.process_time() - start) / len(photos):.0f} ms")
    candidates["MediaPipe, its nearest vertices"] = theirs[:, :, SCHEMES["mediapipe478"].to_68]
    candidates["MediaPipe, placed as our labels are"] = from_mediapipe(theirs)
    for name, faces in candidates.items():
        found[name] = np.array([nearest_face(*each) for each in zip(faces, truth, strict=True)])
    by_all = np.all([wild_errors(points, truth) < 15 for points in found.values()], axis=0)
    true_gaps, span = (
        np.linalg.norm(truth[:, first] - truth[:, second], axis=1) for first, second in ((62, 66), (36, 45))
    )
    shut, wide = eye_states(truth[by_all])
    for name, points in found.items():
        errors, gaps = wild_errors(points, truth), np.linalg.norm(points[:, 62] - points[:, 66], axis=1)
        ratios = eye_ratios(points[by_all])
        parted = by_all & (true_gaps > 0.1 * span)
        print(
            f"{name}: {(errors < 15).sum()} of {len(truth)} found; "
            f"error {errors[by_all].mean():.2f}% on the {by_all.sum()} that all found; "
            f"lips' gap {np.median(gaps[parted] / true_gaps[parted]):.2f} of the true; "
            f"height over width of shut eyes {ratios[shut].mean():.2f}, of open {ratios[wide].mean():.2f}"
        )


def small() -> None:
    """Every third wild photo, shrunk until its face is so many pixels wide, in a scene of 800 x 600."""
    for width in (48, 32, 24, 20):
        errors = []
        for path, truth in list(wild_photos().items())[::3]:
            image, zoom = Image.fromarray(read_image(path).pixels), width / np.ptp(truth[:, 0])
            frame, size = (
                scene("rocket.jpg").resize((800, 600)),
                np.rint(np.multiply(image.size, zoom)).astype(int),
            )
            frame.paste(image.resize(tuple(size)), (300, 200))
            truth = truth * size / image.size + (300, 200)
            errors.append(
                wild_errors(
                    nearest_face([each.points for each in find_faces(np.asarray(frame))], truth), truth
                )
            )
        hits = np.less(errors, 15)
        print(f"{width} pixels: {hits.sum()} of {len(hits)} found, error {np.mean(errors, where=hits):.2f}%")


def photos() -> None:
    shots = photo_set(test=True)
    found, seconds, ours, theirs = {}, [], [], []
    for shot in shots:
        pixels, start = read_image(shot.path).pixels, time.process_time()
        faces = find_faces(pixels)
        seconds.append(time.process_time() - start)
        kind = "profiles" if shot.is_profile else "portraits, front and three-quarter views"
        found.setdefault(kind, []).append(is_found(shot, faces))
        if shot.placed is not None and faces:
            ours.append(error(faces[0].points[MEASURED], shot.placed[MEASURED_PLACED]))
            theirs.append(error(shot.mediapipe[MEASURED_MEDIAPIPE], shot.placed[MEASURED_PLACED]))
    for kind, hits in found.items():
        print(f"Found, {kind}: {sum(hits)} of {len(hits)}")
    print(
        f"Landmark error, {len(ours)} London people: {np.mean(ours):.2f}%; MediaPipe {np.mean(theirs):.2f}%"
    )
    print(f"Time a photo: {1000 * np.median(seconds):.0f} ms")


def hardships() -> None:
    """On London's front views and the first 15 test portraits; the error is that of the former."""
    shots = photo_set(test=True)
    chosen = [shot for shot in shots if shot.placed is not None] + [s for s in shots if s.view == "portrait"][
        :15
    ]
    for name, hardship in HARDSHIPS.items():
        rng, errors = np.random.default_rng(0), []
        for shot in chosen:
            truth = (
                shot.mediapipe[MEASURED_MEDIAPIPE] if shot.placed is None else shot.placed[MEASURED_PLACED]
            )
            image, truth = hardship(Image.fromarray(read_image(shot.path).pixels), truth, rng)
            faces = find_faces(np.asarray(image))
            errors.append(error(faces[0].points[MEASURED], truth) if faces else np.inf)
        hits = np.less(errors, 15)
        print(
            f"  {name}: {hits.sum()} of {len(hits)} found, error {np.mean(errors[:15], where=hits[:15]):.2f}%"
        )


def false_faces(crops_each: int = 11) -> None:
    rng, alarms = np.random.default_rng(0), []
    for name in SCENES:
        whole = scene(name)
        for index in range(crops_each):
            size = np.multiply(whole.size, rng.uniform(0.35, 0.9) if index else 1).astype(int)
            corner = rng.integers(0, np.subtract(whole.size, size) + 1)
            part = whole.crop((*corner, *(corner + size))).rotate(90 * (index % 4), expand=True)
            alarms += [name] * bool(find_faces(np.asarray(part)))
    print(
        f"Faces found in pictures that have none: {len(alarms)} of {crops_each * len(SCENES)}",
        *sorted(set(alarms)),
    )


if __name__ == "__main__":
    for part in (wild, small, photos, hardships, false_faces):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
