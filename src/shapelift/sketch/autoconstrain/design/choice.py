"""Choosing parameters greedily by minimum description length, and the few that are worth listing."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count

from shapelift.sketch.autoconstrain.design import costs
from shapelift.sketch.autoconstrain.design.model import Model, Size, Symbol
from shapelift.sketch.autoconstrain.design.quantities import CURVED, Quantity
from shapelift.sketch.autoconstrain.structure.figures import UNTYPED, equal_runs
from shapelift.sketch.document.units import millimetres

SHORT_LIST, LONGEST_LIST = 10, 16
"""Past the first count only sizes that look typed are listed, and past the second only those asked for."""
_LONGEST_FOR_SHEETS = 24
"""Besides the overall sizes of the parts."""
_DULL = 3.0
"""A size that scores more than this was hardly typed."""
_SPECK = 2e-3
"""A size below this share of the overall size is a slip of the draughtsman's, and no parameter."""
_MOST_SYMBOLS = 80
"""Candidates for the list. Any further size is a constant at once, which keeps formulas short."""
_FINEST_SHARE = 24
_ATTEMPTS, _GROWTH, _WILD = 4, 0.1, 3.0
"""A size is fragile if overall sizes that grow by this share take most of it, or swing it this many times."""
_MANY_SIZES = 2000
"""With more, there are two attempts at most."""
_CLEARLY = 0.1
"""A parameter that is less independent of the others than this could hardly be changed."""


def choose_parameters(model: Model) -> None:
    """If a larger overall size would squeeze another size out, the choice is made again with that first."""
    classes, start = list(_classes(model)), model.snapshot()
    for _ in range(_ATTEMPTS - 1 if len(model.sizes) < _MANY_SIZES else 1):
        _choose(model, classes)
        fragile = [each for each in model.sizes if not each.is_fragile and _is_squeezed(model, each)]
        if not fragile:
            return
        chosen = model.snapshot()
        model.restore(start)
        if not (fragile := [each for each in fragile if model.freedom(each.quantity)]):
            model.restore(chosen)
            return
        for size in fragile:
            size.is_fragile = True
    _choose(model, classes)


def _is_squeezed(model: Model, size: Size) -> bool:
    if size.role not in ("step", "run", "wall", "opening", "inset", "stock"):
        return False
    terms = model.formula(size.quantity).items()
    overall = (
        (model.symbols[key], each)
        for key, each in terms
        if key != CURVED and (each < 0 or each > _WILD or size.role == "run")
    )
    return any(
        symbol.score <= costs.OVERALL
        and (each > _WILD or abs(each) * _GROWTH * symbol.value > 0.7 * size.quantity.value)
        for symbol, each in overall
    )


def _choose(model: Model, classes: Sequence[list[Size]]) -> None:
    """Each class of equal sizes, the best first, becomes a parameter if it has any freedom left.

    A score can only worsen as freedom goes, so classes are scored again lazily.
    """

    def urgency(size: Size, reuses: int, count: int) -> float:
        return _score(model, size, reuses, count) - costs.FRAGILE * size.is_fragile

    heap = [
        (min(urgency(each, costs.MOST_REUSES * (len(sizes) > 1), len(sizes)) for each in sizes), at)
        for at, sizes in enumerate(classes)
    ]
    heapq.heapify(heap)
    chosen, waiting = 0, list(classes)
    while heap:
        bound, at = heapq.heappop(heap)
        free = {each: freedom for each in waiting[at] if (freedom := model.freedom(each.quantity, _CLEARLY))}
        waiting[at] = list(free)
        if not free:
            continue
        best, reuses = min(free, key=lambda each: urgency(each, 0, 1)), _reuses(model, free)
        if (score := urgency(best, reuses, len(free))) > bound + 1e-9 and heap and score > heap[0][0]:
            heapq.heappush(heap, (score, at))
            continue
        leader = _follows(
            model, best, [each for each in classes[at] if each not in free and best.role == "inset"]
        )
        if leader is None and chosen < _MOST_SYMBOLS and _share(best) > _SPECK:
            is_shared = reuses or (best.role == "inset" and len(free) > 2)
            name = best.shared_name if is_shared and best.shared_name else best.name
            score = _score(model, best, reuses, len(free))
            leader = model.define(best.quantity, Symbol(name, best.quantity.value, score, [best, *free]))
            chosen += 1
        for each in free:
            if leader:
                model.tie(each.quantity, leader)
            else:
                model.freeze(each.quantity)


def _reuses(model: Model, freedoms: dict[Size, tuple[int, ...]]) -> int:
    """How many more things than one these equal sizes would settle, in any one part."""
    by_part = defaultdict(set)
    for size, freedom in freedoms.items():
        if not size.extent or size.role == "pitch" or _share(size) < costs.LONGEST_REUSED:
            by_part[size.part].add(
                (freedom, size.extent and round(size.extent.value / model.drawing.tolerance))
            )
    return min(max(map(len, by_part.values()), default=1) - 1, costs.MOST_REUSES)


def _classes(model: Model) -> Iterator[list[Size]]:
    """The thickness of the stock turns up in every role: as a step, a slot's width or a wall."""
    tolerance, roles = model.drawing.tolerance, defaultdict(list)
    stocks = {each.quantity.value for each in model.sizes if each.role == "stock"}
    stocks = {each for at, each in enumerate(sorted(stocks)) if at < 8}
    for size in model.sizes:
        is_stock = size.role in ("step", "opening", "wall") and any(
            abs(size.quantity.value - each) <= tolerance for each in stocks
        )
        roles["stock" if is_stock else size.role].append(size)
    for role, sizes in roles.items():
        for run in equal_runs(
            [each.quantity.value for each in sizes], 1e-3 if role == "angle" else tolerance
        ):
            members = [sizes[at] for at in run]
            yield from [members] if "equal" in model.kinds else ([each] for each in members)


def _score(model: Model, size: Size, reuses: int, count: int) -> float:
    """`count` is how often it is there, tied already or not."""
    digits = model.drawing.digits(size.quantity.value, angle=size.role == "angle")
    if costs.FINER < digits < UNTYPED and size.role != "angle":
        digits -= costs.FINER * (
            size.quantity.value * millimetres(model.drawing.sketch.units) < costs.SMALL_MM
        )
    length = costs.SHARE * _share(size) if size.extent else 0
    return (
        size.cost
        + digits
        + length
        - costs.REUSE * reuses
        - costs.REPEAT * min(math.log2(max(count / 2, 1)), 5)
    )


def _share(size: Size) -> float:
    return min(size.quantity.value / size.extent.value, 1) if size.extent and size.extent.value else 1


def _follows(model: Model, size: Size, settled: list[Size]) -> Quantity | None:
    """What a size equals that needs no parameter of its own.

    That is a like size which follows from one small parameter, as half the width of an arm does; or, for a
    number that nobody would type, a simple share of the overall size.
    """
    for other in settled:
        keys = list(model.formula(other.quantity))
        if len(keys) == 1 and keys[0] != CURVED and model.symbols[keys[0]].score > costs.OVERALL:
            return other.quantity
    value = size.quantity.value
    if size.extent and size.extent.value and model.drawing.digits(value) >= UNTYPED:
        for parts in range(2, _FINEST_SHARE + 1):
            share = round(value / size.extent.value * parts) / parts
            if abs(share * size.extent.value - value) <= 2 * model.drawing.noise:
                return size.extent * share
    return None


def listed_symbols(model: Model, parts: int) -> dict[int, Symbol]:
    """The parameters that users get, under names of their own. All others become constants."""
    ranked = sorted(
        (each for each in model.symbols.values() if not each.largest_of), key=lambda each: each.score
    )
    needed = sum(each.score <= costs.OVERALL for each in ranked)
    most = LONGEST_LIST if parts == 1 else needed + _LONGEST_FOR_SHEETS
    # Where nothing looks typed, as in a drawing that was scaled, that is held against no size.
    dull = _DULL + min((model.drawing.digits(each.value) for each in ranked), default=0)
    dropped = {
        each
        for at, each in enumerate(ranked)
        if at >= max(needed, SHORT_LIST) and (at >= most or each.score > dull)
    }
    listed = {key: each for key, each in model.symbols.items() if each not in dropped}
    taken = taken_names(model)
    for symbol in sorted(listed.values(), key=lambda each: each.score):
        if not symbol.is_own:
            symbol.name = free_name(symbol.name, taken)
    return listed


def taken_names(model: Model) -> set[str | None]:
    sketch = model.drawing.sketch
    return {label for each in sketch.constraints for label in (each.name, each.id)} | {
        each.name for each in sketch.parameters
    }


def free_name(name: str, taken: set[str | None]) -> str:
    """One word that a formula can use and that is not taken. It is from now on."""
    word = "".join(each if f"_{each}".isidentifier() else "_" for each in name)
    word = word if word.isidentifier() else f"_{word}"
    found = next(
        each for number in count(1) if (each := word if number == 1 else f"{word}_{number}") not in taken
    )
    taken.add(found)
    return found
