"""Fitting London's sitters again with what a first landmarker adds: their profiles and their ears.

MediaPipe finds no profiles and underrates how far a head is turned. The first landmarker has learned both
from renders; the outlines and the other views then correct it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shapelift.core.images import read_image
from shapelift.face.landmarks.detection import Landmarker
from shapelift.face.model.icp import Adjuster
from shapelift.face.model.morphable import Region
from shapelift.face.model.schemes import anchors
from training.faces.calibrating import Scheme, corrected, sightings_of
from training.faces.multi_view import Sighting, Sitting, first_view, refit
from training.faces.photos import Shot

_INFLATION = 2.0


def refit_with_profiles(
    adjuster: Adjuster,
    landmarker: Landmarker,
    schemes: Sequence[Scheme],
    sittings: Sequence[Sitting],
    profiles: Sequence[Shot],
) -> tuple[list[Scheme], list[Sitting]]:
    """The schemes calibrated anew, and the sittings with the profiles that the landmarker finds."""
    model, dense = adjuster.model, anchors(adjuster.model, "dense")
    off_face = model.in_region(Region.HEAD)[dense.vertices[:, 0]]
    own: dict[Shot, Sighting] = {}

    def with_own_points(sitting: Sitting) -> Sitting:
        views, scale = list(sitting.views), sitting.views[0].camera.scale
        added = [shot for shot in profiles if shot.person == views[0].shot.person]
        for shot in [view.shot for view in views] + added:
            for face in landmarker.find(read_image(shot.path).pixels)[:1]:
                wanted = off_face | shot.is_profile
                sigma = np.where(wanted, _INFLATION * face.sigma / scale, np.inf)
                own[shot] = Sighting(
                    dense, np.zeros((len(sigma), 3)), face.points, np.tile(sigma[:, None], 2)
                )
                if shot.is_profile:
                    views.append(
                        first_view(shot, model, dense.positions(model.vertices(sitting.shape)), face.points)
                    )
        return replace(sitting, views=views)

    def sightings(shot: Shot) -> list[Sighting]:
        return sightings_of(schemes, model, shot) + ([own[shot]] if shot in own else [])

    sittings = [refit(adjuster, with_own_points(each), sightings, 4, outline_steps=2) for each in sittings]
    neutral = [
        replace(each, views=[v for v in each.views if v.shot.view != "smiling_front"]) for each in sittings
    ]
    schemes = [corrected(scheme, model, neutral) for scheme in schemes]
    return schemes, [refit(adjuster, each, sightings, 3, outline_steps=3) for each in sittings]
