"""Accuracy, robustness and speed of `face fit`: python -m benchmarks.face_fitting [PART...]."""

import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from benchmarks.face_fitting_scenes import YAWS, face_points, nose_tip, photograph, shape_error
from corpora.face_scans import TEXTURED
from corpora.faces import FACE, ict_file, photo_set, scan
from corpora.layout import CACHE
from shapelift import ShapeliftError, face
from shapelift.core.images import read_image, write_image
from shapelift.core.pictures import contact_sheet
from shapelift.face.fitting.posterior import Posterior, gauss_newton, stochastic_descent
from shapelift.face.fitting.schedule import Matcher
from shapelift.face.landmarks.inputs import Observation, found_landmarks
from shapelift.face.model.icp import best_similarity

OUT = CACHE / "face_fitting"
LANDMARKS_ONLY = face.FitOptions(photometric=False)


def scan_photos(name: str) -> list[Path]:
    """A textured scan from the front and from each side, rendered on first use."""
    files = [OUT / f"{name}-{index}.png" for index in range(len(YAWS))]
    for index, (file, yaw) in enumerate(zip(files, YAWS, strict=True)):
        if not file.exists():
            photograph(scan(name), file, yaw, np.random.default_rng([TEXTURED.index(name), index]))
    return files


def shape() -> None:
    """Shape error on the scans, beside the mean faces and a fit to landmarks alone."""
    ict, ours = face.load_model(ict_file(), complete=False).mean, face.load_model().mean
    columns = ("ICT mean", "our mean", "landmarks", "1 photo", "3 photos")
    print(f"{'shape error, mm':20}" + "".join(f"{column:>11}" for column in columns))
    table = []
    for name in TEXTURED:
        points, photos = face_points(scan(name).mesh), scan_photos(name)

        def error(
            photos: list[Path], options: face.FitOptions | None = None, points: np.ndarray = points
        ) -> float:
            return shape_error(points, face.fit(photos, texture_size=None, options=options).neutral)

        singles = [
            np.mean([error([photo], options) for photo in photos]) for options in (LANDMARKS_ONLY, None)
        ]
        table.append([shape_error(points, ict), shape_error(points, ours), *singles, error(photos)])
        print(f"{name:20}" + "".join(f"{value:11.3f}" for value in table[-1]))
    means = np.mean(table, axis=0)
    for label, unit in (("mean", 1), ("over ICT's mean", means[0]), ("over our mean", means[1])):
        print(f"{label:20}" + "".join(f"{value:11.3f}" for value in means / unit))


def _london() -> dict[str, dict[str, Path]]:
    people: dict[str, dict[str, Path]] = {}
    for shot in photo_set(test=True):
        if shot.view != "portrait":
            people.setdefault(shot.person, {})[shot.view] = shot.path
    return people


def _face_distance(one: face.Head, other: face.Head) -> float:
    """Mean distance between like vertices within 75 mm of the nose tip, after the best similarity."""
    model = one.model
    near = np.linalg.norm(model.mean.vertices - nose_tip(model.mean), axis=1) < 75
    source, target = (
        head.neutral.vertices[near & model.in_region(face.Region.FACE)] for head in (one, other)
    )
    return float(np.linalg.norm(best_similarity(source, target)(source) - target, axis=1).mean())


def identity() -> None:
    """Whether two views of one person give more alike shapes than views of two people."""
    views = ("neutral_front", "neutral_left_3quarter", "neutral_right_3quarter")
    for label, options in (("landmarks alone", LANDMARKS_ONLY), ("full fit", None)):
        heads = [
            (person, view, face.fit(photos[view], texture_size=None, options=options))
            for person, photos in _london().items()
            for view in views
        ]
        pairs = [
            (a[0] == b[0], _face_distance(a[2], b[2])) for a, b in combinations(heads, 2) if a[1] != b[1]
        ]
        same, other = (np.mean([gap for alike, gap in pairs if alike == wanted]) for wanted in (True, False))
        print(
            f"London, {label}: one person {same:.2f} mm, two people {other:.2f} mm, ratio {same / other:.3f}"
        )


def texture() -> None:
    """Colour error in a view that the fit did not see, beside the model's albedo without extraction."""
    errors = []
    for photos in _london().values():
        held_out = face.as_photo(photos["neutral_right_3quarter"])
        seen = face.fit(held_out, texture_size=None)  # gives that view's shape, camera and light
        camera, light = seen.views[0].camera, seen.views[0].light
        in_face = seen.model.in_region(face.Region.FACE)[:, None] * np.ones(3)
        white = face.Light(ambient=(1, 1, 1), directed=(0, 0, 0))
        mask = (
            face.render(replace(seen, vertex_colors=in_face), camera, white, background=(0, 0, 0))[..., 0]
            > 250
        )
        front = face.fit(photos["neutral_front"])
        both = face.fit([photos["neutral_front"], photos["neutral_left_3quarter"]])
        textures = (face.make_head(albedo=front.albedo).texture, front.texture, both.texture)
        drawn = [
            face.render(replace(seen, texture=each), camera, light)[mask].astype(float) for each in textures
        ]
        real = held_out.pixels[mask]
        errors.append([np.abs(each * real.mean(axis=0) / each.mean(axis=0) - real).mean() for each in drawn])
    print(
        "unseen view, levels of 255: model albedo {:.2f}, one photo {:.2f}, two {:.2f}".format(
            *np.mean(errors, axis=0)
        )
    )


def portraits() -> None:
    """How many test portraits fit, with a contact sheet of the first 50."""
    files, pictures = [shot.path for shot in photo_set(test=True) if shot.view == "portrait"], []
    for file in files:
        try:
            head = face.fit(file, texture_size=512)
        except ShapeliftError as error:
            print(error)
            continue
        views = [face.render(head, head.portrait_camera(170, yaw=yaw))[:, 15:-15] for yaw in (0, 45)]
        pictures.append(np.hstack([read_image(file, 170).pixels, *views]))
    write_image(OUT / "portraits.jpg", contact_sheet(pictures[:50], columns=5))
    print(f"portraits: {len(pictures)} of {len(files)} fit; see {OUT / 'portraits.jpg'}")


def speed() -> None:
    """Seconds and memory of the command, on a small photo and on one of 24 megapixels."""
    small, large = FACE / "test_photos" / "debruine_zoom_45cm.jpg", OUT / "large.jpg"
    write_image(large, np.array(Image.open(small).resize((4242, 5656))))
    for photo in (small, small, large):  # the first run may compile
        command = [sys.executable, "-m", "shapelift", "face", "fit", photo, "-o", OUT / "head.glb", "--json"]
        start = time.perf_counter()
        work = json.loads(subprocess.check_output(command))["seconds"]
        wall, memory = (
            time.perf_counter() - start,
            resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024,
        )
        print(f"{photo.name}: fit {work:.2f} s, whole command {wall:.2f} s, at most {memory:.0f} MB so far")


def many() -> None:
    """Seconds and memory of the command on forty 12-megapixel photos of one person, and refusing 164."""
    views = [path for view, path in next(iter(_london().values())).items() if "profile" not in view]
    for index, path in enumerate(views):
        ImageOps.pad(Image.open(path), (3000, 4000)).save(OUT / f"many-{index}.jpg", quality=92)
    for count in (164, 40):
        photos = [OUT / "many" / f"{index}.jpg" for index in range(count)]
        (OUT / "many").mkdir(exist_ok=True)
        for index, photo in enumerate(photos):
            if not photo.exists():
                photo.hardlink_to(OUT / f"many-{index % len(views)}.jpg")
        command = [sys.executable, "-m", "shapelift", "face", "fit", *photos, "--same-person", "--overwrite"]
        start = time.perf_counter()
        status = subprocess.run([*command, "-o", OUT / "many.glb"], check=False).returncode
        memory = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
        print(f"{count} photos: status {status} in {time.perf_counter() - start:.1f} s, {memory:.0f} MB")


def optimizers() -> None:
    """How much sooner Gauss-Newton reaches the paper's optimiser's cost, on the last stage's posterior."""
    for name in ("debruine_zoom_45cm", "nasa_collins", "usnavy_hopper"):
        photo = face.as_photo(FACE / "test_photos" / f"{name}.jpg")
        matcher = Matcher(face.load_model(), [Observation(photo, found_landmarks(photo, 1)[0])])
        matcher.match_landmarks()
        stages = matcher.match_colors()
        next(stages)
        start = matcher.vector  # landmarks and a first light
        list(stages)
        ours = [_timed(gauss_newton, matcher.posterior, start, steps) for steps in range(1, 11)]
        for steps in (300, 1000, 3000):
            cost, seconds = _timed(
                stochastic_descent, matcher.posterior, start, steps, np.random.default_rng(0)
            )
            sooner = min((spent for reached, spent in ours if reached <= cost), default=np.inf)
            print(
                f"{name}: {steps} steps reach {cost:.0f} (best {ours[-1][0]:.0f}) in {seconds:.2f} s; "
                f"Gauss-Newton in {sooner:.3f} s, {seconds / sooner:.0f} times sooner"
            )


def _timed(optimize: Callable, posterior: Posterior, *arguments: object) -> tuple[float, float]:
    began = time.process_time()
    vector = optimize(posterior, *arguments)
    return posterior.cost(vector), time.process_time() - began


PARTS = {part.__name__: part for part in (shape, identity, texture, portraits, speed, many, optimizers)}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
