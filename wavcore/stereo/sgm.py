"""Semi-global matching, over a band of 32 disparities placed pixel by pixel.

This is the "more global" form (Facciolo, de Franchis and Meinhardt 2015) of Hirschmueller's (2008)
method: a pixel hears from the one before it in its row and from two in the row before, which avoids the
streaks of one-dimensional paths. Two sweeps from opposite corners do nearly as well as four.
"""

import numpy as np

from wavcore.kernels import Array, inner, kernel
from wavcore.stereo import lanes
from wavcore.stereo.descriptors import FAR, JUMP_X, JUMP_Y, NEAR, SLOPE, describe
from wavcore.stereo.lanes import LANES
from wavcore.stereo.occlusions import UNMATCHED

# Costs count two for each census bit that differs, and one for each step of slope.
_STEP = 13  # penalty for a change of one disparity between neighbours
_MAX_BITS, _MAX_SLOPE = 8, 14  # what unrelated pixels differ by; more says nothing more
_UNSEEN = 18  # for a match beyond the left view, so that the neighbours decide it
_STRIP, _RUN_IN = 256, 8  # rows whose costs stay in cache, and those swept either side of them
_LAG = 8  # pixels; by then the messages of the row before have been stored
_SLOT = 2 * LANES  # a message, and padding to read when a neighbour's band lies elsewhere


def semi_global(right: Array, left: Array, lows: Array, gaps: Array, step: int = 1) -> Array:
    """Match right column x with left column x + d, for d from `lows` to `lows` + 31, in every `step`-th row.

    Returns whole disparities as int16. A pixel is UNMATCHED if its match lies outside
    the left view or in its `gaps`, or another pixel has a better claim to it.
    """
    outside = np.full((len(lows), left.shape[1] + 2 * LANES), 255, np.uint8)
    outside[:, LANES:-LANES] = -gaps[::step].view(np.uint8)
    rights, lefts = describe(right, 1, step=step), describe(left, LANES, planes=3, step=step)
    costs, totals = np.empty((2, min(len(lows), _STRIP + 2 * _RUN_IN), right.shape[1] * LANES), np.uint8)
    disparity = np.empty(lows.shape, np.int16)
    for top in range(0, len(lows), _STRIP):
        rows = slice(max(top - _RUN_IN, 0), top + _STRIP + _RUN_IN)
        first = top - rows.start
        _match(
            rights[rows],
            lefts[rows],
            outside[rows],
            lows[rows],
            step == 1,
            costs,
            totals,
            first,
            disparity[top : top + _STRIP],
        )
    return disparity


@kernel
def _match(
    right: Array,
    left: Array,
    outside: Array,
    lows: Array,
    wide: bool,
    costs: Array,
    totals: Array,
    first: int,
    found: Array,
) -> None:
    """Sweep a strip, and choose the disparities of its rows from `first` on.

    Each pixel waits for the one before it. To hide the wait, four rows share a loop: two of each
    sweep, with the second a little behind the first.
    """
    height, width = lows.shape
    messages = np.full((2, (width + 1) * _SLOT), 255, np.uint8)
    routes, visits = np.empty((4, 3, width), np.int32), np.zeros(height, np.uint8)
    scratch = np.empty((3, max(width, outside.shape[1])), np.int32)
    for down in range(0, height, 2):
        paired, up = down + 1 < height, height - 1 - down
        rows = down, up, down + paired, up - paired
        for n in range(4 if paired else 2):
            y, back = rows[n], 1 if n % 2 else -1
            if not visits[y]:
                _costs(right[y], left[y], outside[y], lows[y], wide, costs[y], totals[y])
            visits[y] += 1
            _route(lows[y], lows[min(max(y + back, 0), height - 1)], back, routes[n])
        for x in range(width + _LAG):
            if x < width:
                _visit(rows[0], x, 0, right, routes[0], costs, messages[0], totals)
                _visit(rows[1], width - 1 - x, 1, right, routes[1], costs, messages[1], totals)
            if paired and x >= _LAG:
                _visit(rows[2], x - _LAG, 0, right, routes[2], costs, messages[0], totals)
                _visit(rows[3], width - 1 - x + _LAG, 1, right, routes[3], costs, messages[1], totals)
        for y in rows:
            if visits[y] == 2 and 0 <= y - first < len(found):
                visits[y] += 1
                _choose(totals[y], lows[y], outside[y], scratch, found[y - first])


@inner
def _costs(
    right: Array, left: Array, outside: Array, lows: Array, wide: bool, costs: Array, totals: Array
) -> None:
    near, far, slope = right[NEAR, 1:], right[FAR, 1:], right[SLOPE, 1:]
    for x in range(len(lows)):
        at = min(max(x + lows[x] + LANES, 0), len(outside) - LANES)
        bits = lanes.differing_bits(lanes.splat(near[x]), lanes.load(left[NEAR], at))
        more = lanes.differing_bits(lanes.splat(far[x]), lanes.load(left[FAR], at)) if wide else bits
        bits = lanes.add(bits, more)
        bits = lanes.minimum(bits, lanes.splat(_MAX_BITS))
        steps = lanes.distance(lanes.splat(slope[x]), lanes.load(left[SLOPE], at))
        cost = lanes.add(lanes.add(bits, bits), lanes.minimum(steps, lanes.splat(_MAX_SLOPE)))
        cost = lanes.select(lanes.load(outside, at), lanes.splat(_UNSEEN), cost)
        lanes.store(costs, x * LANES, cost)
        lanes.store(totals, x * LANES, cost)


@inner
def _route(lows: Array, lows_before: Array, back: int, routes: Array) -> None:
    """Where each pixel reads its messages: from a step `back` in its row, and two in the row before."""
    _route_from(lows, lows, back, routes[0])
    _route_from(lows, lows_before, 0, routes[1])
    _route_from(lows, lows_before, -back, routes[2])


@inner
def _route_from(lows: Array, theirs: Array, step: int, routes: Array) -> None:
    routes[0], routes[len(lows) - 1] = _aligned(0, 0), _aligned(len(lows) - 1, 0)
    first, skipped = max(-step, 0), max(step, 0)
    target, own, other = routes[first:], lows[first:], theirs[skipped:]
    for x in range(len(lows) - abs(step)):
        target[x] = _aligned(x + skipped, own[x] - other[x])


@inner
def _aligned(x: int, shift: int) -> np.int32:
    i32 = np.int32
    return i32(i32(x * _SLOT + LANES) + min(max(i32(shift), i32(-LANES)), i32(LANES)))


@inner
def _visit(
    y: int, x: int, upward: int, right: Array, routes: Array, costs: Array, messages: Array, totals: Array
) -> None:
    """A jump's penalty is kept by the later pixel of the two, in the order of reading."""
    row, column = np.uintp(y), np.uintp(x)
    jump_along = lanes.splat(right[row, JUMP_X, np.uintp(x + 1 + upward)])
    jump_across = lanes.splat(right[np.uintp(min(y + upward, len(right) - 1)), JUMP_Y, np.uintp(x + 1)])
    along = lanes.minimum(lanes.load(messages, routes[0, column]), jump_along)
    across = lanes.minimum(lanes.load(messages, routes[1, column]), jump_across)
    ahead = lanes.minimum(lanes.load(messages, routes[2, column]), jump_across)
    _pass_on(x, lanes.mean(along, lanes.mean(across, ahead)), costs[row], messages, totals[row])


@inner
def _pass_on(x: int, heard: object, costs: Array, messages: Array, totals: Array) -> None:
    """Leave what each disparity would cost the next pixels, above the least."""
    cost, blocked = lanes.add(lanes.load(costs, x * LANES), heard), lanes.splat(255)
    nearby = lanes.minimum(lanes.lane_above(cost, blocked), lanes.lane_below(cost, blocked))
    reachable = lanes.minimum(cost, lanes.add(nearby, lanes.splat(_STEP)))
    lanes.store(messages, x * _SLOT + LANES, lanes.subtract(reachable, lanes.splat(lanes.lowest(cost))))
    lanes.store(totals, x * LANES, lanes.add(lanes.load(totals, x * LANES), heard))


@inner
def _choose(totals: Array, lows: Array, outside: Array, scratch: Array, disparity: Array) -> None:
    """The cheapest disparity of each pixel in a row. A left pixel goes to its cheapest claimant."""
    i32, claims, columns, bids = np.int32, scratch[0], scratch[1], scratch[2]
    for x in range(len(lows)):
        bids[x] = lanes.cheapest(lanes.load(totals, x * LANES))
    for x in range(len(lows)):
        disparity[x] = lows[x] + (bids[x] & 0xFF)
        columns[x] = min(max(i32(x + disparity[x] + LANES), i32(0)), i32(len(outside) - 1))
        bids[x] = bids[x] >> 8 << 20 | x
    for column in range(len(outside)):
        claims[column] = -2 if outside[column] else 1 << 30
    for x in range(len(lows)):
        claims[np.uint32(columns[x])] = min(claims[np.uint32(columns[x])], bids[x])
    for x in range(len(lows)):
        bids[x] = claims[np.uint32(columns[x])]
    for x in range(len(lows)):
        disparity[x] = disparity[x] if np.uint32((bids[x] & 0xFFFFF) - x + 1) <= 2 else UNMATCHED
