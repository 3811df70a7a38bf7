from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import numpy as np

from shapelift.sketch import Constraint, annotate, preview_image, preview_svg, solve
from shapelift.sketch.export.annotations import text_box
from tests.sketch.parts import EVERY_CONSTRAINT, loose_parts, plate


def has_color(image, color):
    return (np.abs(image.astype(int) - color).max(axis=2) < 30).any()


def test_every_constraint_is_annotated():
    sketch = loose_parts().adding(*(constraint for constraint, _ in EVERY_CONSTRAINT))
    notes = annotate(sketch)
    assert {note.constraint for note in notes} == set(range(len(sketch.constraints)))
    assert all(np.isfinite(stroke).all() for note in notes for stroke in note.strokes)


def test_labels_do_not_overlap():
    labels = annotate(plate(), 0.1, marks=False)
    assert [label.text for label in labels[:3]] == ["width = 40", "height = 20", "fillet = R5"]
    for first, second in combinations(labels, 2):
        reach = 0.1 * np.add(text_box(first.text), text_box(second.text)) / 2
        assert (np.abs(np.subtract(first.at, second.at)) > reach).any()


def test_a_name_stays_text():
    name = "<script>&\x01"
    sketch = plate().adding(Constraint("distance", ("l1",), 35, name, False))
    texts = [
        each.text for each in ElementTree.fromstring(sketch._repr_svg_()).iter() if each.tag.endswith("text")
    ]
    assert "(<script>&? = 35)" in texts


def test_colours_show_freedom_and_conflict():
    blue, fixed, loose = (0x1C, 0x6F, 0xD8), plate(), plate().without("bore")
    assert not has_color(preview_image(fixed, solve(fixed), size=400), blue)
    assert has_color(preview_image(loose, solve(loose), size=400), blue)
    conflict = solve(fixed.adding(Constraint("distance_x", ("l3",), 41)))
    assert "#d92b2b" in preview_svg(conflict.sketch, conflict)


def test_a_background_fills_the_frame():
    background = np.full((10, 20, 3), 120, np.uint8)
    image = preview_image(
        replace(plate(), constraints=()), size=200, background=background, frame=(0, 0, 100, 50)
    )
    assert image.shape == (100, 200, 3)
    assert image[2, 198].tolist() == [120] * 3
    assert image[60, 30].max() < 100
