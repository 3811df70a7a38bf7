"""The numbers that FreeCAD's Sketcher stores."""

from enum import IntEnum


class Kind(IntEnum):
    COINCIDENT = 1
    HORIZONTAL = 2
    VERTICAL = 3
    PARALLEL = 4
    TANGENT = 5
    DISTANCE = 6
    DISTANCE_X = 7
    DISTANCE_Y = 8
    ANGLE = 9
    PERPENDICULAR = 10
    RADIUS = 11
    EQUAL = 12
    ON = 13
    SYMMETRIC = 14
    INTERNAL_ALIGNMENT = 15
    REFRACTION = 16
    BLOCK = 17
    DIAMETER = 18
    WEIGHT = 19


PARTS = ("", "start", "end", "center")
"""By position code."""

X_AXIS, Y_AXIS, UNUSED = -1, -2, -2000
"""Geometry numbers. The origin is the start of the x axis; external geometry counts on from -3."""

SLOTS = ("First", "Second", "Third")


class Alignment(IntEnum):
    """What internal geometry is to its curve."""

    MAJOR_AXIS = 1
    MINOR_AXIS = 2
    FIRST_FOCUS = 3
    SECOND_FOCUS = 4
    POLE = 9
