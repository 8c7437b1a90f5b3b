"""Which four rows a pass takes together, and their values in the vectors that go with a block."""

from leastwise.arrays import Array
from leastwise.loops.jit import inlined
from leastwise.loops.lanes import Lanes, lane, side_by_side, value_at
from leastwise.loops.padding import LANES

Four = tuple[int, int, int, int]


@inlined
def four_rows(step: int, count: int) -> Four:
    """One from each quarter, which keeps more of memory in flight. Some may be past the end."""
    quarter = (count + 3) // 4
    return step, step + quarter, step + 2 * quarter, step + 3 * quarter


@inlined
def _value(values: Array, row: int, count: int) -> float:
    return 0.0 if row >= count else value_at(values, row) if len(values) else 1.0


@inlined
def four_of(values: Array, rows: Four, count: int) -> Lanes:
    """0 for a row past the end. Empty `values` stand for ones."""
    a, b = _value(values, rows[0], count), _value(values, rows[1], count)
    return side_by_side(a, b, _value(values, rows[2], count), _value(values, rows[3], count))


@inlined
def put_four(values: Array, rows: Four, lanes: Lanes) -> None:
    for number in range(LANES):
        if rows[number] < len(values):
            values[rows[number]] = lane(lanes, number)
