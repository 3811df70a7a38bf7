"""The segmenter's recipe: label the photos, add hands and new backgrounds, and train from random weights."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy import ndimage

from corpora.face_photos import casual_photos
from harness.mediapipe import hair_and_person, hand_points
from shapelift.core.checkpoints import save_checkpoint
from shapelift.core.training import is_main_process
from shapelift.face.landmarks.masks import FILE_KIND, FILE_VERSION, Mask
from training.landmarker import credits, recipe
from training.landmarker.examples import Dataset, Example
from training.landmarker.tasks import run_task
from training.segmenter import teacher
from training.segmenter.hands import cut_outs, hand_mask, with_hand
from training.segmenter.heads import SIDE, brightened, halvings, skin_color, whole_head
from training.segmenter.rules import HAND, rule_classes, worn_by
from training.segmenter.segmenting import segmenter_task
from training.stages import kept

_STEPS, _RATE = 3600, 6e-3
_SHARES = {"hair": 0.5, "hat": 0.13, "glasses": 0.03, "bald": 0.05, "hand": 0.04}
_PASTED_SHARE, _MOVED_SHARE, _RENDERS_SHARE = 0.17, 0.17, 0.04
_CREDIT = "Masks model-labelled with Google's MediaPipe and Meta's DINOv2 (both Apache-2.0)."


@dataclass
class Recipe:
    folder: Path
    hair_model: Path
    device: str = "auto"

    def write(self, path: Path) -> None:
        augmenter, rng = recipe.Recipe(self.folder).augmenter, np.random.default_rng(0)
        groups: dict[str, list[Example]] = {kind: [] for kind in _SHARES}
        hands, moved = [], []
        for head, person in zip(self.labelled, self.mattes[1], strict=True):
            classes = np.asarray(head.classes)
            found = [] if head.is_validation else cut_outs(head, classes == HAND)
            labelled = replace(head, classes=np.where(classes == HAND, np.uint8(Mask.OCCLUDER), classes))
            groups["hand" if found else (*worn_by(head.name), "hair")[0]].append(labelled)
            hands += found
            moved += _without_background(labelled, person)
        pasted = [with_hand(head, hands, rng) for head in groups["hair"][::2] + groups["bald"]]
        dataset = Dataset(
            [(share, groups[kind]) for kind, share in _SHARES.items()]
            + [
                (_PASTED_SHARE, pasted),
                (_MOVED_SHARE, moved),
                (_RENDERS_SHARE, recipe.Recipe(self.folder).renders),
            ]
        )
        scenes = [_scene(head, rng) for head in self.labelled[::2] if not head.is_validation]
        augmenter = replace(augmenter, backdrops=augmenter.backdrops + scenes)
        task, folder = segmenter_task(dataset, augmenter), self.folder / "segmenter"
        arrays = run_task(task, dataset.validation, _STEPS, _RATE, folder, self.device)
        if is_main_process():
            notices = credits.notices("python -m training.segmenter hair_segmentation.tflite", _CREDIT)
            save_checkpoint(path, FILE_KIND, FILE_VERSION, arrays, notices)

    @cached_property
    def heads(self) -> list[Example]:
        def stage() -> list[Example]:
            photos = recipe.Recipe(self.folder).photos
            chosen = photos["casual"] + photos["portrait"][::2] + photos["studio"][::2] + photos["profile"]
            return list(map(whole_head, chosen))

        return kept(self.folder, "heads", stage)

    @cached_property
    def pictures(self) -> np.ndarray:
        return np.stack([brightened(head) for head in self.heads])

    @cached_property
    def mattes(self) -> tuple[np.ndarray, np.ndarray]:
        return kept(self.folder, "mattes", lambda: hair_and_person(self.pictures, self.hair_model))

    @cached_property
    def features(self) -> np.ndarray:
        return kept(self.folder, "features", teacher.patch_features, self.pictures)

    @cached_property
    def labelled(self) -> list[Example]:
        """The heads with their tones, and the teacher's classes, in which hands are still apart."""

        def stage() -> list[Example]:
            heads, features = self.heads, self.features
            hands = np.array(list(map(hand_mask, kept(self.folder, "joints", hand_points, self.pictures))))
            hands &= teacher.real_hands(features, hands)[:, None, None]
            ruled = np.stack(list(map(rule_classes, heads, *self.mattes, hands)))
            logits = teacher.probe_logits(features, ruled, self.folder / "probe", self.device)
            casual = {photo.path.stem for photo in casual_photos(test=False)}
            in_studio = np.array([head.name not in casual for head in heads])
            tones = teacher.studio_tones(features, np.array(list(map(skin_color, heads))), in_studio)
            return [
                replace(head, classes=teacher.corrected(head, own, guess), tone=tone)
                for head, own, guess, tone in zip(heads, ruled, logits, tones, strict=True)
            ]

        return kept(self.folder, "labelled", stage)


def _without_background(head: Example, person: np.ndarray) -> list[Example]:
    """The head with the person's matte as alpha, if that matte agrees with the classes."""
    assert head.classes is not None
    own = np.isin(head.classes, (Mask.SKIN, Mask.HAIR, Mask.OCCLUDER))
    if person[own].mean() < 0.95 * 255:
        return []
    below = np.arange(SIDE)[:, None] > head.points[57, 1]
    pixels = head.levels[0].copy()
    matte = np.maximum(ndimage.gaussian_filter(255.0 * own, 0.8), person * below)
    pixels[..., 3] = np.minimum(pixels[..., 3], matte)
    # Without a name it counts as a render, whose background is always replaced.
    return [] if head.is_validation else [replace(head, levels=halvings(pixels), name="")]


def _scene(head: Example, rng: np.random.Generator) -> np.ndarray:
    """A real backdrop: a strip of the photo beside the face, so with parts of hair and clothes."""
    rows, columns = (np.flatnonzero(head.levels[0][..., 3].any(axis=axis)) for axis in (1, 0))
    photo = head.levels[0][rows[0] : rows[-1], columns[0] : columns[-1], :3]
    strip = photo[:, :: rng.choice([-1, 1])][:, : max(8, photo.shape[1] // 4)]
    return np.ascontiguousarray(strip)
