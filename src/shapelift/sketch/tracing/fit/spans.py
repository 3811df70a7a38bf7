"""The stretches of a stroke that could each be one line or arc, and the features that they are judged by.

A stroke is cut at N places; span (i, b) runs from cut i over b + 1 intervals. S is the number of spans.
Every feature is free of scale, so that one scorer serves 70 px doodles and 50 megapixel photos.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from shapelift.sketch.geometry.polylines import fit_circle, fit_line, resampled, smoothed, unit
from shapelift.sketch.tracing.strokes.graph import Stroke

MOST_INTERVALS = 300
"""In one span."""
_SHORT_SPAN = 24  # intervals; longer spans run between major cuts only
_SAMPLES = np.linspace(0, 1, 13)
_BINS = np.linspace(0, 1, 9)


@dataclass(frozen=True, eq=False)
class Course:
    """A stroke at even steps, with its heading. A closed one is laid out three times over."""

    points: np.ndarray
    closed: bool
    step: float
    steps: int
    """In the stroke, or in one round of it."""
    heading_sums: np.ndarray

    @staticmethod
    def of(stroke: Stroke, pen: float, size: float) -> "Course":
        points = resampled(stroke.points, max(pen / 4, size / 800))
        steps = len(points) - 1
        if stroke.closed:
            points = np.concatenate([points[:-1], points[:-1], points])
        moves = np.diff(smoothed(points, 1))
        sums = np.append(0, np.unwrap(np.angle(moves)).cumsum())
        return Course(points, stroke.closed, float(abs(np.diff(points)).mean()) + 1e-9, steps, sums)

    def at(self, places: np.ndarray) -> np.ndarray:
        return np.interp(places, np.arange(len(self.points)), self.points)

    def headings(self, places: np.ndarray) -> np.ndarray:
        """The mean heading between each two neighbours along the last axis. Open ends run straight on."""
        sums, last = self.heading_sums, len(self.points) - 1
        within = places.clip(0, last)
        whole = np.minimum(within.astype(int), last - 1)
        return np.diff(sums[whole] + (places - whole) * (sums[whole + 1] - sums[whole])) / np.diff(places)

    def bending(self, places: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
        """The turn at each place within `reach` pixels, and how far the turn after exceeds that before."""
        headings = self.headings(places[:, None] + np.arange(-2, 3) * max(1.0, reach / self.step))
        before, turn, after = np.diff(headings).T
        return turn, after - before


@dataclass(frozen=True, eq=False)
class Spans:
    course: Course
    cuts: np.ndarray
    """(N,) places on the course; those of a closed one lie in its second round."""
    firsts: np.ndarray
    intervals: np.ndarray
    """(S,) b, one fewer than the intervals."""
    places: np.ndarray
    """(S, 2) where each starts and ends on the course."""
    misfits: np.ndarray
    """(S, 2) RMS distance in pixels from the best line, and from the best circle."""
    features: np.ndarray
    """(S, F) float32."""


def spans_of(strokes: list[Stroke], pen: float, size: float) -> list[Spans]:
    courses = [Course.of(stroke, pen, size) for stroke in strokes]
    reaches = np.array([pen, 2.2 * pen, max(0.03 * size, 1.5 * pen), max(0.08 * size, 3.5 * pen)])
    bendings = [
        np.array(
            [
                course.bending(np.arange(course.steps + 1.0) + course.closed * course.steps, each)
                for each in reaches
            ]
        )
        for course in courses
    ]  # each (reach, turn or its change, place)
    unsteadiness = np.quantile(abs(np.concatenate(bendings, axis=2)[1:3]), [0.25, 0.5, 0.75], axis=2)
    style = np.append(np.log(unsteadiness.ravel() + 0.004) + 3, np.log(pen / size) + 4)
    return [
        _spans(course, bending, pen, size, style) for course, bending in zip(courses, bendings, strict=True)
    ]


def _cuts(course: Course, bending: np.ndarray, pen: float, size: float) -> tuple[np.ndarray, np.ndarray]:
    """Corners first, then where the curvature changes, then enough places between; and which are major."""
    turns, changes = abs(bending[:, 0]), abs(bending[:, 1])
    mode = "wrap" if course.closed else "nearest"
    near = max(1, round(0.7 * pen / course.step))

    def peaks(values: np.ndarray, least: float, reach: float) -> np.ndarray:
        highest = ndimage.maximum_filter1d(values, 2 * max(1, round(reach / course.step)) + 1, mode=mode)
        usual = np.partition(values, len(values) // 3)[len(values) // 3]
        found = np.flatnonzero((values == highest) & (values > max(least, min(3 * usual, 3 * least))))
        return found[np.argsort(-values[found])]

    every = np.arange(course.steps + 1)
    fine = round(max(0.02 * size, pen) / course.step)
    corners = every[:0] if course.closed else every[[0, -1]]
    broad = [peaks(turns[2], 0.1, 0.03 * size), peaks(changes[2], 0.1, 0.03 * size)]
    sharp = peaks(turns[0], 0.3, pen)
    wishes = [
        (corners, 0),
        (sharp, near),
        (peaks(turns[1], 0.14, 2 * pen), near),
        (broad[0], 2 * near),
        (peaks(changes[0], 0.22, pen), near),
        (peaks(changes[1], 0.14, 2 * pen), near),
        (broad[1], 2 * near),
        (every[turns[2] > 0.12][::near], fine),
        (every[::near], 3 * fine),
    ]
    distance, found = np.full(len(every), np.inf), []
    for places, clearance in wishes:
        for place in places.tolist():
            if distance[place] > clearance:
                found.append(place % course.steps if course.closed else place)
                window = np.arange(max(-3 * fine, -course.steps), min(3 * fine, course.steps) + 1)
                around = (
                    (place + window) % course.steps
                    if course.closed
                    else (place + window).clip(0, course.steps)
                )
                np.minimum.at(distance, around, abs(window))
                distance[-1] = distance[0] if course.closed else distance[-1]
    cuts = np.sort(found)
    major = np.arange(len(cuts)) % 6 == 0
    landmarks = np.concatenate([corners, sharp[turns[1, sharp] > 0.45], *broad])
    major[np.rint(np.interp(landmarks, cuts, np.arange(len(cuts)))).astype(int)] = True
    return cuts, major


def _spans(course: Course, bending: np.ndarray, pen: float, size: float, style: np.ndarray) -> Spans:
    cuts, major = _cuts(course, bending, pen, size)
    count, offset = len(cuts), course.closed * course.steps
    firsts, intervals = np.indices((count, min(count, MOST_INTERVALS))).reshape(2, -1)
    lasts = firsts + intervals + 1
    wanted = (course.closed | (lasts < count)) & (
        (intervals < _SHORT_SPAN) | (major[firsts] & major[lasts % count])
    )
    firsts, intervals = firsts[wanted], intervals[wanted]
    unrolled = np.append(cuts, cuts + course.steps) + float(offset)
    places = np.column_stack([unrolled[firsts], unrolled[firsts + intervals + 1]])

    # Most spans go round a corner or two, and a glance at their headings rules them out.
    headings = course.headings(places[:, :1] + np.diff(places) * _BINS)
    trend = headings - headings.mean(1, keepdims=True)
    trend -= np.outer(trend @ (_BINS[1:] - 9 / 16), _BINS[1:] - 9 / 16) / (42 / 64)
    lengths = np.diff(places)[:, 0] * course.step
    kept = (trend.std(1) < 0.3 + np.minimum(pen / lengths, 0.4)) | (intervals == 0)
    firsts, intervals, places, headings, lengths = (
        each[kept] for each in (firsts, intervals, places, headings, lengths)
    )

    samples = course.at(places[:, :1] + np.diff(places) * _SAMPLES)
    _, direction, off_line = fit_line(samples)
    center, radius, off_circle = fit_circle(samples)
    misfits = np.column_stack([off_line, np.minimum(off_line, off_circle)])
    whole = course.closed & (intervals == count - 1)

    # Headings count from the span's own, and are mirrored so that it always bends to the left.
    middle = headings.mean(1, keepdims=True)
    sweep = headings[:, -2:].mean(1) - headings[:, :2].mean(1)
    side = np.where(sweep < 0, -1.0, 1.0)[:, None]
    beyond = np.diff(places) * [0, 0.15, 0.4, 1] + np.arange(4) * pen / course.step
    before = course.headings(places[:, :1] - beyond[:, ::-1]) - headings[:, :1]
    after = course.headings(places[:, 1:] + beyond) - headings[:, -1:]
    at_cuts = bending[:, :, cuts].reshape(-1, count).T
    radii = unit(samples[:, [0, -1]] - center[:, None]) ** 4
    room = np.column_stack([places[:, 0], len(course.points) - 1 - places[:, 1]]) * course.step
    features = np.column_stack(
        [
            np.log(
                np.column_stack([lengths / size * 8, lengths / pen / 8, np.diff(places) / course.steps * 4])
            ),
            np.log(misfits / lengths[:, None] + 3e-4) + 4.5,
            np.log(misfits / pen + 0.02) + 1.5,
            np.log((misfits[:, 1] + 0.03 * pen) / (misfits[:, 0] + 0.03 * pen)),
            np.log(np.minimum(radius / pen, 1e3) + 0.1) - 3,
            np.log(abs(sweep) + 0.03),
            abs(samples[:, -1] - samples[:, 0]) / lengths,
            np.log(abs(np.angle(direction**4)) / 4 + 0.01) + 2,
            (direction**8).real,
            radii.real * (misfits[:, 1:] < 0.7 * misfits[:, :1]),
            side * (headings - middle) * 2,
            np.tanh(3 * side * (headings - middle - np.outer(sweep / 6, np.arange(8) - 3.5))) * 2,
            side * np.tanh(before) * 2,
            side * np.tanh(after) * 2,
            side * np.tanh(at_cuts[firsts]) * 2,
            side * np.tanh(at_cuts[(firsts + intervals + 1) % count]) * 2,
            _sharpest_within(bending[:3, 0], cuts, firsts, intervals, side),
            np.exp(-room / (3 * pen)),
            np.exp(-room / (0.1 * size)),
            whole,
            np.broadcast_to(style, (len(firsts), len(style))),
        ]
    )
    return Spans(course, cuts + offset, firsts, intervals, places, misfits, features.astype(np.float32))


def _sharpest_within(
    turns: np.ndarray, cuts: np.ndarray, firsts: np.ndarray, intervals: np.ndarray, side: np.ndarray
) -> np.ndarray:
    """(S, 6): the greatest turn with the span's bend, and against it, at the cuts inside it."""
    count = len(cuts)
    inner = turns[:, cuts].T[(np.arange(count)[:, None] + np.arange(min(count, MOST_INTERVALS))) % count]
    inner[:, 0] = 0
    left, right = (np.maximum.accumulate(each, axis=1)[firsts, intervals] for each in (inner, -inner))
    return 2 * np.tanh(np.hstack([np.where(side > 0, left, right), np.where(side > 0, right, left)]))
