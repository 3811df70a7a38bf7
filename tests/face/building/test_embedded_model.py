import numpy as np
import pytest

from shapelift import face
from shapelift.core.mesh import Mesh
from shapelift.core.raster import rasterize
from shapelift.face.model.files import EMBEDDED


@pytest.fixture(scope="module")
def model():
    return face.load_model()


def seen_from_the_front(model, control, region):
    """Square millimetres of the region, on the person's right and left."""
    vertices = model.vertices(None, control and model.controls[control])
    raster = rasterize(vertices * (2, -2, -1) + 256, model.mean.faces, 512, 512)
    shown = raster.mask & model.in_region(region)[model.mean.faces[raster.faces, 0]]
    return shown[:, :256].sum() / 4, shown[:, 256:].sum() / 4


def test_is_small_and_credits_its_data(model):
    assert EMBEDDED.stat().st_size < 20_000_000
    assert all(name in str(model.info["credits"]) for name in ("ICT-FaceKit", "London", "Congress"))


def test_a_blink_shuts_one_eye(model):
    right, left = seen_from_the_front(model, "eyeBlinkLeft", face.Region.EYES)
    assert right > 100 and left < 0.06 * right


def test_teeth_show_only_when_the_lips_part(model):
    assert sum(seen_from_the_front(model, None, face.Region.TEETH)) < 2
    assert sum(seen_from_the_front(model, "mouthUpperUpLeft", face.Region.TEETH)) > 30
    assert sum(seen_from_the_front(model, "jawOpen", face.Region.CAVITY)) > 500


def test_smile_and_pucker_widen_and_narrow_the_mouth(model):
    def width(expression):
        points = model.landmarks["ibug68"].interpolate(model.mean.faces, model.vertices(None, expression))
        return points[54, 0] - points[48, 0]

    assert (
        width(model.controls["mouthPucker"]) + 5 < width(None) < width(model.controls["mouthSmileLeft"]) - 3
    )


def test_no_uv_triangle_is_flipped_and_none_overlap(model):
    flat = Mesh(np.column_stack([model.uv, np.zeros(len(model.uv))]), model.uv_faces)
    assert (
        flat.face_normals[model.in_region(face.Region.FACE, face.Region.HEAD)[model.mean.faces[:, 0]], 2] > 0
    ).all()
    covered = rasterize(flat.vertices * 1024, flat.faces, 1024, 1024).mask.mean()
    assert covered == pytest.approx(flat.face_areas.sum(), rel=1e-3)


def test_albedo_spans_pale_and_dark_skin_within_two_and_a_half_deviations(model):
    cheeks = model.in_region(face.Region.FACE) & (model.segments[:, 3] > 0.9)
    tones = sorted(model.albedo([amount])[cheeks].mean() for amount in (-2.5, 2.5))
    assert tones[0] < 0.25 and tones[1] > 0.75
