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
from shapelift.face.landmarks.networks import TRAITS
from shapelift.face.model.files import load_model
from training.landmarker import credits, recipe
from training.landmarker.examples import UNKNOWN, Dataset, Example
from training.landmarker.synthesis import Studio
from training.landmarker.tasks import run_task
from training.segmenter import teacher, traits
from training.segmenter.hands import cut_outs, hand_mask, with_hand
from training.segmenter.heads import SIDE, brightened, halvings, relit, skin_color, whole_head
from training.segmenter.rules import HAND, rule_classes, worn_by
from training.segmenter.segmenting import segmenter_task
from training.stages import kept

_STEPS, _RATE = 10000, 5e-3
_SHARES = {"hair": 0.42, "hat": 0.13, "glasses": 0.03, "bald": 0.05, "hand": 0.04}
_PASTED_SHARE, _MOVED_SHARE, _RENDERS_SHARE = 0.14, 0.3, 0.08
_RENDERS = 1000  # their tones do not go with their features, so these teach it to read the colours too
_LEAST_HAIR = 300  # pixels
_CAPTIONED = 2  # one photo in so many
_CREDIT = "Masks model-labelled with Google's MediaPipe and SigLIP, and Meta's DINOv2 (all Apache-2.0)."


@dataclass
class Recipe:
    folder: Path
    hair_model: Path
    device: str = "auto"
    effort: float = 1.0
    """Scales the numbers of steps and renders; under 0.1, that of the photos too."""

    def write(self, path: Path) -> None:
        augmenter, rng = recipe.Recipe(self.folder, effort=self.effort).augmenter, np.random.default_rng(0)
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
        parts = [(share, groups[kind]) for kind, share in _SHARES.items()] + [
            (_PASTED_SHARE, pasted),
            (_MOVED_SHARE, moved),
            (_RENDERS_SHARE, kept(self.folder, "few_renders", _renders, self._scaled(_RENDERS))),
        ]
        dataset = Dataset(
            [(share, own) for share, own in parts if not all(each.is_validation for each in own)]
        )
        scenes = [_scene(head, rng) for head in self.labelled[::2] if not head.is_validation]
        dark = [np.uint8(scene * np.exp(rng.uniform(-3.2, -1))) for scene in scenes]
        augmenter = replace(augmenter, backdrops=augmenter.backdrops + scenes + dark)
        task, folder = segmenter_task(dataset, augmenter), self.folder / "segmenter"
        arrays = run_task(task, dataset.validation, self._scaled(_STEPS), _RATE, folder, self.device)
        if is_main_process():
            notices = credits.notices("python -m training.segmenter hair_segmentation.tflite", _CREDIT)
            save_checkpoint(path, FILE_KIND, FILE_VERSION, arrays, notices)

    @cached_property
    def heads(self) -> list[Example]:
        def stage() -> list[Example]:
            photos = recipe.Recipe(self.folder, effort=self.effort).photos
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

    def _scaled(self, count: int) -> int:
        return max(2, round(count * self.effort))

    def _tones(self) -> np.ndarray:
        casual, rng = {photo.path.stem for photo in casual_photos(test=False)}, np.random.default_rng(0)
        rows = [row for row, head in enumerate(self.heads) if head.name not in casual]
        copies = teacher.patch_features(np.stack([relit(self.heads[row], rng) for row in rows]))
        colors = np.array([skin_color(self.heads[row]) for row in 2 * rows])
        return teacher.studio_tones(self.features, np.concatenate([self.features[rows], copies]), colors)

    def _traits(self, classes: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        rows = np.arange(0, len(self.heads), _CAPTIONED)
        captioned = kept(self.folder, "captioned", traits.embeddings, self.pictures[rows, 16:-16, 16:-16])
        hanging = np.array(list(map(traits.hangs, self.heads, classes)))
        return traits.trait_labels(self.features, hanging, rows, *captioned)

    @cached_property
    def labelled(self) -> list[Example]:
        """The heads with their colours, traits and classes, among which hands are still apart."""

        def stage() -> list[Example]:
            heads, features = self.heads, self.features
            hands = np.array(list(map(hand_mask, kept(self.folder, "joints", hand_points, self.pictures))))
            hands &= teacher.real_hands(features, hands)[:, None, None]
            ruled = np.stack(list(map(rule_classes, heads, *self.mattes, hands)))
            logits = teacher.probe_logits(features, ruled, self.folder / "probe", self.device)
            classes = list(map(teacher.corrected, heads, ruled, logits, self.mattes[1]))
            return list(map(_with_labels, heads, classes, self._tones(), *self._traits(classes)))

        return kept(self.folder, "labelled", stage)


def _renders(count: int) -> list[Example]:
    studio = Studio(load_model())
    return [studio.render(seed, 0) for seed in range(count)]


def _with_labels(
    head: Example, classes: np.ndarray, tone: np.ndarray, traits: np.ndarray, hair_color: np.ndarray
) -> Example:
    worn, bald = worn_by(head.name), TRAITS.index("bald")
    traits[bald] = np.nan if "hat" in worn else max(traits[bald], "bald" in worn)
    shows_hair = (classes == Mask.HAIR).sum() > _LEAST_HAIR and not traits[bald] > 0.5
    colors = np.array([tone, hair_color if shows_hair else np.full(3, np.nan)])
    return replace(head, classes=classes, colors=colors, traits=traits)


def _without_background(head: Example, person: np.ndarray) -> list[Example]:
    """The head with the person's matte as alpha, if that matte agrees with the classes."""
    assert head.classes is not None
    own = np.isin(head.classes, (Mask.SKIN, Mask.HAIR, Mask.OCCLUDER))
    if person[own].mean() < 0.95 * 255 or (head.classes == UNKNOWN).sum() > 0.2 * own.sum():
        return []
    below = np.arange(SIDE)[:, None] > head.points[57, 1]
    pixels = head.levels[0].copy()
    # A fringe of the old backdrop would give away the edge of dark hair on a dark one.
    inner = ndimage.binary_erosion(own | (below & (person > 127)), iterations=1)
    nearest = ndimage.distance_transform_edt(~inner, return_distances=False, return_indices=True)
    pixels[..., :3] = pixels[nearest[0], nearest[1], :3]
    matte = np.maximum(ndimage.gaussian_filter(255.0 * own, 0.8), person * below)
    cut_off = (pixels[..., 3] == 0) & ndimage.binary_dilation(own, iterations=10)
    classes = np.where(cut_off, np.uint8(UNKNOWN), head.classes)
    pixels[..., 3] = np.minimum(pixels[..., 3], matte)
    # Without a name it counts as a render, whose background is always replaced.
    return [] if head.is_validation else [replace(head, levels=halvings(pixels), classes=classes, name="")]


def _scene(head: Example, rng: np.random.Generator) -> np.ndarray:
    """A real backdrop: a strip of the photo beside the face, so with parts of hair and clothes."""
    rows, columns = (np.flatnonzero(head.levels[0][..., 3].any(axis=axis)) for axis in (1, 0))
    photo = head.levels[0][rows[0] : rows[-1], columns[0] : columns[-1], :3]
    strip = photo[:, :: rng.choice([-1, 1])][:, : max(8, photo.shape[1] // 4)]
    return np.ascontiguousarray(strip)
