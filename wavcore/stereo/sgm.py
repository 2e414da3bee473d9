"""Semi-global matching, over a band of 32 disparities placed pixel by pixel.

This is the "more global" form (Facciolo, de Franchis and Meinhardt 2015) of Hirschmueller's (2008)
method: a pixel hears from the one before it in its row and from two in the row before, which avoids the
streaks of one-dimensional paths. Two sweeps from opposite corners do nearly as well as four.
"""

from typing import Any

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
    """Sweep a strip, and choose the disparities of its rows from `first` on."""
    height, width = lows.shape
    messages = np.full((2, (width + 1) * _SLOT), 255, np.uint8)
    routes = np.empty((2, 3, width), np.int32)
    scratch = np.empty((3, max(width, outside.shape[1])), np.int32)
    for down in range(height):
        up = height - 1 - down
        below = min(up + 1, height - 1)
        for y in (down, up):
            if down <= up:
                _costs(right[y], left[y], outside[y], lows[y], wide, costs[y], totals[y])
        _route(lows[down], lows[max(down - 1, 0)], -1, routes[0])
        _route(lows[up], lows[below], 1, routes[1])
        west, north = right[down, JUMP_X, 1:], right[down, JUMP_Y, 1:]
        east, south = right[up, JUMP_X, 2:], right[below, JUMP_Y, 1:]
        # Each pixel waits for the one before it, so the sweeps share a loop to hide the wait.
        for x in range(width):
            z = np.uintp(width - 1 - x)
            heard = _hear(x, messages[0], routes[0], west[x], north[x])
            _pass_on(x, heard, costs[down], messages[0], totals[down])
            heard = _hear(z, messages[1], routes[1], east[z], south[z])
            _pass_on(np.intp(z), heard, costs[up], messages[1], totals[up])
        for y in (down, up):
            if down >= up and 0 <= y - first < len(found):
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
def _hear(x: Any, messages: Array, routes: Array, jump_along: int, jump_across: int) -> object:
    along = lanes.minimum(lanes.load(messages, routes[0, x]), lanes.splat(jump_along))
    across = lanes.minimum(lanes.load(messages, routes[1, x]), lanes.splat(jump_across))
    ahead = lanes.minimum(lanes.load(messages, routes[2, x]), lanes.splat(jump_across))
    return lanes.mean(along, lanes.mean(across, ahead))


@inner
def _pass_on(x: Any, heard: object, costs: Array, messages: Array, totals: Array) -> None:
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
