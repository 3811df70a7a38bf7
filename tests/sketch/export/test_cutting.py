"""Cut files: what they keep, their order, and the kerf."""

import math
from dataclasses import replace

import ezdxf
import numpy as np
import pytest
from scipy.spatial import KDTree

from shapelift import ShapeliftError
from shapelift.sketch import Circle, Line, SketchBuilder, extrude, load
from shapelift.sketch.document.tidying import tidied
from shapelift.sketch.geometry.primitives import Text
from tests.sketch.parts import arched_plate, plate


def points(sketch, count):
    return np.concatenate([each.sample(count) for each in sketch.primitives if each.length])


@pytest.mark.parametrize("format", ["dxf", "svg"])
def test_free_curves_colours_and_text_come_back(tmp_path, format):
    label = Text(
        "label", (5, 2), "REV <B> & ü", 3, 0.5, "center", "Arial", 0.8, layer="marks", color="#0000ff"
    )
    sketch = arched_plate().adding(label, Line("score", (1, 18), (39, 18), color="#12a4f0"))
    sketch.save(tmp_path / f"part.{format}")
    back = load(tmp_path / f"part.{format}")
    assert sorted(each.type for each in back.primitives) == sorted(each.type for each in sketch.primitives)
    assert KDTree(points(sketch, 4000)).query(points(back, 20))[0].max() < 0.01
    assert {each.color for each in back.primitives} >= {"#12a4f0", "#0000ff"}
    text = back["t1"]
    assert (*text.at, text.height, text.angle) == pytest.approx((5, 2, 3, 0.5))
    assert replace(text, id="label", at=label.at, height=3, angle=0.5) == label


def test_a_filled_area_keeps_its_fill_and_its_hole(tmp_path):
    ring = [Circle(f"ring{radius}", (20, 10), radius, fill="#336699") for radius in (2, 4)]
    plate().adding(*ring).save(tmp_path / "part.svg")
    assert (tmp_path / "part.svg").read_text().count('fill="#336699"') == 1
    assert [each.color for each in load(tmp_path / "part.svg").primitives if each.fill] == [None, None]


def test_loose_curves_become_closed_polylines_with_the_inner_first(tmp_path):
    sketch = replace(plate(), constraints=()).adding(
        Line("again", (10, 0), (30, 0)), Line("speck", (5, 5), (5, 5.01))
    )
    sketch = replace(sketch, primitives=sketch.primitives[::2] + sketch.primitives[1::2])
    notes = sketch.save(tmp_path / "part.dxf")
    hole, outline = ezdxf.readfile(tmp_path / "part.dxf").modelspace()
    assert (hole.dxftype(), outline.closed, len(outline)) == ("CIRCLE", True, 5)
    assert notes[0] in ("Removed 1 overlap and 1 crumb.", "Removed 1 crumb and 1 overlap.")
    assert len(tidied(sketch).primitives) == len(plate().primitives)


@pytest.mark.parametrize("format", ["dxf", "svg"])
def test_the_kerf_grows_the_part_and_shrinks_its_holes(tmp_path, format):
    plate().adding(Line("score", (2, 2), (9, 2))).save(tmp_path / f"part.{format}", kerf="0.02cm")
    back = load(tmp_path / f"part.{format}")
    assert back.bounds == pytest.approx((-0.1, -0.1, 40.1, 20.1), abs=1e-3)
    assert len(back.primitives) == len(plate().primitives) + 1
    assert back["c1"].radius == pytest.approx(plate()["c1"].radius - 0.1)
    assert back["a1"].radius == pytest.approx(plate()["a1"].radius + 0.1, abs=2e-3)


def test_the_kerf_follows_free_curves(tmp_path):
    arched_plate().save(tmp_path / "part.dxf", kerf=0.3)
    back = load(tmp_path / "part.dxf")
    away = KDTree(points(arched_plate(), 4000)).query([each.along(0.5) for each in back.primitives])[0]
    assert np.median(away) == pytest.approx(0.15, abs=0.005)
    assert away.min() > 0.145
    assert len(extrude(back, 1).faces)


def test_a_kerf_wider_than_a_hole_or_a_web_is_refused(tmp_path):
    with pytest.raises(ShapeliftError, match="narrower than the kerf"):
        plate().adding(Circle("pin", (3, 3), 0.05)).save(tmp_path / "part.dxf", kerf=0.2)
    with pytest.raises(ShapeliftError, match="nearer than the kerf"):
        plate().adding(Circle("washer", (-2.05, 9), 2)).save(tmp_path / "part.dxf", kerf=0.2)


def test_a_frame_is_not_the_part_but_a_plate_of_its_size_is(tmp_path):
    def read(name, *inner, **options):
        draft = SketchBuilder()
        draft.rectangle((-99, -99), (198, 111), layer=name)
        draft.sketch.adding(*(replace(each, id=f"_{each.id}") for each in inner)).save(tmp_path / "sheet.dxf")
        return np.ptp(extrude(load(tmp_path / "sheet.dxf", **options), 1).vertices[:, 0])

    hole = Circle("c", (0, 0), math.pi)
    assert read("Border", hole) == pytest.approx(2 * math.pi)
    assert read(None, *plate().primitives) == pytest.approx(40)
    assert read(None, hole) == pytest.approx(297)
    assert read("Border", hole, layer=["border", "0"]) == pytest.approx(297)


def test_layers_and_colours_can_be_chosen(tmp_path):
    plate().adding(Line("score", (1, 1), (9, 1), color="#0000ff")).save(tmp_path / "part.svg")
    assert [each.type for each in load(tmp_path / "part.svg", layer="HOLES, blue").primitives] == [
        "circle",
        "line",
    ]
    with pytest.raises(ShapeliftError, match=r"no layer or colour 'cut'. It has .*'holes'"):
        load(tmp_path / "part.svg", layer="cut")
