"""The embedded landmarker on people it never trained on, beside MediaPipe's supplied points."""

import math
import time
from collections.abc import Callable
from importlib.resources import files

import numpy as np
from PIL import Image, ImageFilter

from shapelift.core.images import read_image
from shapelift.face.landmarks import find_faces
from training.faces.labelling import MEASURED, MEASURED_PLACED
from training.faces.photos import Shot, photo_set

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


def measure_photos(shots: list[Shot]) -> None:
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


def measure_hardships(shots: list[Shot]) -> None:
    """On London's front views and the first 15 test portraits; the error is that of the former."""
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


def measure_false_faces(crops_each: int = 11) -> None:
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
    measure_photos(photo_set(test=True))
    measure_hardships(photo_set(test=True))
    measure_false_faces()
