"""Rank, by sparse Gaussian elimination that takes rows one group at a time and can take them back."""

import numpy as np

from shapelift.core.jit import inner, kernel
from shapelift.sketch.solver.unknowns import CONSTANTS

KEEP_ANY, KEEP_WHOLE_GROUPS, KEEP_NONE = range(3)

_PIVOT_THRESHOLD = 0.25
"""A pivot is at least this share of its row's largest entry; among those, sparsity decides."""
_NEGLIGIBLE = 1e-3
"""Entries below this share of the tolerance are rounding noise, and are not stored."""
_MOST_DEMAND = 1 << 40


class Echelon:
    """Independent rows over `width` slots. Each row's pivot column appears in no later row."""

    def __init__(self, width: int, tolerance: float) -> None:
        self.tolerance = tolerance
        self.rank = 0
        self.row_of = np.full(width, -1)
        """For each column, the row whose pivot it is."""
        self.pivots, self.starts = np.zeros((2, width + 1), np.int64)
        self.indices, self.entries = np.empty(12 * width, np.int64), np.empty(12 * width)
        """The rows without their pivots, scaled so that those would be 1."""

    def insert(
        self, columns: np.ndarray, gradients: np.ndarray, bounds: np.ndarray, optional: np.ndarray, keep: int
    ) -> np.ndarray:
        """Which of the (R, 8) rows are independent of those kept and of the earlier ones in their group.

        Group g is rows `bounds[g]` to `bounds[g + 1]`, at most 7. A group is whole if all its rows are
        independent but for `optional` ones.
        """
        independent, width = np.zeros(len(columns), bool), len(self.row_of)
        demand = np.bincount(columns.ravel(), minlength=width)
        while True:
            store = self.row_of, self.pivots, self.starts, self.indices, self.entries
            done, self.rank = _insert(
                columns,
                gradients,
                bounds,
                optional,
                keep,
                self.tolerance,
                self.rank,
                *store,
                demand,
                independent,
            )
            if done == len(bounds) - 1:
                return independent
            bounds = bounds[done:]
            self.indices, self.entries = np.tile(self.indices, 2), np.tile(self.entries, 2)

    def free_slots(self) -> np.ndarray:
        """(width,) bool: the slots that some motion within all rows moves."""
        # A motion with arbitrary amounts of every freedom moves all that can move; two rule out coincidence.
        phases = np.arange(len(self.row_of), dtype=float) ** 2
        motions = 1.5 + np.sin([phases, 1.7 * phases])
        for motion in motions:
            _complete_motion(self.rank, self.pivots, self.starts, self.indices, self.entries, motion)
        free = ~(np.abs(motions).max(axis=0) <= 10 * self.tolerance)
        free[:CONSTANTS] = False
        return free


@inner
def _push(heap: np.ndarray, size: int, key: int) -> None:
    while size and heap[(size - 1) >> 1] > key:
        heap[size] = heap[(size - 1) >> 1]
        size = (size - 1) >> 1
    heap[size] = key


@inner
def _pop(heap: np.ndarray, size: int) -> int:
    """Remove the least key; `size` is the size afterwards."""
    least, hole = heap[0], 0
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        child += heap[child + 1] < heap[child]
        if heap[child] >= heap[size]:
            break
        heap[hole] = heap[child]
        hole = child
    heap[hole] = heap[size]
    return least


@kernel
def _insert(
    columns: np.ndarray,
    gradients: np.ndarray,
    bounds: np.ndarray,
    optional: np.ndarray,
    keep: int,
    tolerance: float,
    rank: int,
    row_of: np.ndarray,
    pivots: np.ndarray,
    starts: np.ndarray,
    indices: np.ndarray,
    entries: np.ndarray,
    demand: np.ndarray,
    independent: np.ndarray,
) -> tuple[int, int]:
    """Returns how many groups were done before space ran out, and the new rank.

    `demand` estimates how many coming rows will meet each column. Pivots in little demand cause little fill.
    """
    width = len(row_of)
    work, seen = np.zeros(width), np.zeros(width, np.int64)
    loose, heap = np.zeros(width, np.int64), np.zeros(width, np.int64)
    for group in range(len(bounds) - 1):
        if starts[rank] + 7 * width > len(indices):
            return group, rank
        earlier_rank, whole = rank, True
        for row in range(bounds[group], bounds[group + 1]):
            # The new row is written where it would be stored, and added to `work` like any other.
            low = starts[rank]
            high, scale, magnitude, waiting, count = low + 8, 1.0, 1.0, 0, 0
            for place in range(8):
                indices[low + place], entries[low + place] = columns[row, place], gradients[row, place]
            while True:
                for entry in range(low, high):
                    column = indices[entry]
                    if column < CONSTANTS:
                        continue
                    demand[column] = max(demand[column] - 1, 0)
                    if seen[column] != row + 1:
                        seen[column], work[column] = row + 1, 0.0
                        if row_of[column] < 0:
                            loose[count] = column
                            count += 1
                        else:
                            _push(heap, waiting, row_of[column])
                            waiting += 1
                    work[column] += scale * entries[entry]
                if not waiting:
                    break
                waiting -= 1
                stored = _pop(heap, waiting)
                scale, low = -work[pivots[stored]], starts[stored]
                high = starts[stored + 1] if abs(scale) > _NEGLIGIBLE * tolerance else low
                magnitude = max(magnitude, abs(scale))

            largest, pivot = 0.0, -1
            for place in range(count):
                largest = max(largest, abs(work[loose[place]]))
            independent[row] = largest > tolerance * magnitude
            if not independent[row]:
                whole &= optional[row]
                continue
            for place in range(count):
                column = loose[place]
                if abs(work[column]) >= _PIVOT_THRESHOLD * largest and (
                    pivot < 0 or demand[column] < demand[pivot]
                ):
                    pivot = column
            end = starts[rank]
            for place in range(count):
                column = loose[place]
                if column != pivot and abs(work[column]) > _NEGLIGIBLE * tolerance * largest:
                    indices[end], entries[end] = column, work[column] / work[pivot]
                    demand[column] = min(demand[column] + demand[pivot], _MOST_DEMAND)
                    end += 1
            pivots[rank], row_of[pivot], starts[rank + 1] = pivot, rank, end
            rank += 1
        if keep == KEEP_NONE or (keep == KEEP_WHOLE_GROUPS and not whole):
            for stored in range(earlier_rank, rank):
                row_of[pivots[stored]] = -1
            rank = earlier_rank
    return len(bounds) - 1, rank


@kernel
def _complete_motion(
    rank: int,
    pivots: np.ndarray,
    starts: np.ndarray,
    indices: np.ndarray,
    entries: np.ndarray,
    motion: np.ndarray,
) -> None:
    for row in range(rank - 1, -1, -1):
        total = 0.0
        for entry in range(starts[row], starts[row + 1]):
            total -= entries[entry] * motion[indices[entry]]
        motion[pivots[row]] = total
