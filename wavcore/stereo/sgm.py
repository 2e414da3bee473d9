"""Semi-global matching of census codes, over a band of 32 disparities placed pixel by pixel.

This is the "more global" form (Facciolo, de Franchis and Meinhardt 2015) of Hirschmueller's (2008)
method. Each of four sweeps starts from a corner, and a pixel hears from both the pixel before it in
its row and the one before it in its column, which avoids the streaks of one-dimensional paths.
"""

import numpy as np

from wavcore.kernels import Array, inner, kernel
from wavcore.stereo import lanes
from wavcore.stereo.census import PLANES, census
from wavcore.stereo.lanes import LANES

UNMATCHED = -32768

# Costs count two for each census bit that differs.
_STEP = 20  # penalty for a change of one disparity between neighbours
_JUMP = 80  # and for any larger change
_MAX_BITS = 12  # what unrelated pixels differ by; more says nothing more
_UNSEEN_BITS = 7  # for a match beyond the left view, so that the neighbours decide it
_SLOT = 2 * LANES  # a message, and padding to read when a neighbour's band lies elsewhere


def semi_global(right: Array, left: Array, lows: Array) -> Array:
    """Match right column x with left column x + d, for d from `lows` to `lows` + 31.

    Returns whole disparities as int16. A pixel is UNMATCHED if its match lies outside
    the left view, or another pixel has a better claim to it.
    """
    outside = np.pad(np.zeros(left.shape[1], np.uint8), LANES, constant_values=255)
    ceiling = np.where(outside, np.uint8(_UNSEEN_BITS), np.uint8(_MAX_BITS))
    totals = np.empty((len(right), right.shape[1] * LANES), np.uint8)
    disparity = np.empty(right.shape, np.int16)
    _match(census(right), census(left, LANES), outside, ceiling, lows, totals, disparity)
    return disparity


@kernel
def _match(
    right: Array, left: Array, outside: Array, ceiling: Array, lows: Array, totals: Array, disparity: Array
) -> None:
    height, width = lows.shape
    costs = np.empty((2, width * LANES), np.uint8)
    messages = np.full((4, (width + 1) * _SLOT), 255, np.uint8)
    routes = np.empty((width, 2, 3), np.int32)
    scratch = np.empty((2, max(width, len(outside))), np.int32)
    for down in range(height):
        up = height - 1 - down
        for side, (y, before) in enumerate(((down, max(down - 1, 0)), (up, min(up + 1, height - 1)))):
            _costs(right[y], left[y], outside, ceiling, lows[y], costs[side])
            _route(lows[y], lows[before], routes[:, side])
            if down <= up:
                for x in range(width):
                    lanes.store(totals[y], x * LANES, lanes.load(costs[side], x * LANES))
        # Each pixel waits for the one before it, so the four sweeps share a loop to hide the wait.
        for x in range(width):
            z = width - 1 - x
            _pass_on(x, routes[x, 0, 0], routes[x, 0, 2], costs[0], messages[0], totals[down])
            _pass_on(x, routes[x, 1, 0], routes[x, 1, 2], costs[1], messages[1], totals[up])
            _pass_on(z, routes[z, 0, 1], routes[z, 0, 2], costs[0], messages[2], totals[down])
            _pass_on(z, routes[z, 1, 1], routes[z, 1, 2], costs[1], messages[3], totals[up])
        if down >= up:
            for y in (down, up):
                _choose(totals[y], lows[y], outside, scratch, disparity[y])


@inner
def _costs(right: Array, left: Array, outside: Array, ceiling: Array, lows: Array, costs: Array) -> None:
    for x in range(len(lows)):
        at = min(max(x + lows[x] + LANES, 0), len(outside) - LANES)
        bits = lanes.load(outside, at)
        for plane in range(PLANES):
            code, candidates = lanes.splat(right[plane, x]), lanes.load(left[plane], at)
            bits = lanes.add(bits, lanes.differing_bits(code, candidates))
        bits = lanes.minimum(bits, lanes.load(ceiling, at))
        lanes.store(costs, x * LANES, lanes.add(bits, bits))


@inner
def _route(lows: Array, lows_before: Array, routes: Array) -> None:
    """Where each pixel reads the messages of its left, right and previous-row neighbours."""
    last = len(lows) - 1
    for x in range(len(lows)):
        west, east = max(x - 1, 0), min(x + 1, last)
        routes[x, 0] = _aligned(west, lows[x] - lows[np.uintp(west)])
        routes[x, 1] = _aligned(east, lows[x] - lows[np.uintp(east)])
        routes[x, 2] = _aligned(x, lows[x] - lows_before[x])


@inner
def _aligned(x: int, shift: int) -> int:
    return x * _SLOT + LANES + min(max(shift, -LANES), LANES)


@inner
def _pass_on(x: int, along: int, across: int, costs: Array, messages: Array, totals: Array) -> None:
    """Hear two neighbours, then leave what each disparity would cost the next ones, above the least."""
    jump, blocked = lanes.splat(_JUMP), lanes.splat(255)
    heard = lanes.mean(
        lanes.minimum(lanes.load(messages, along), jump), lanes.minimum(lanes.load(messages, across), jump)
    )
    cost = lanes.add(lanes.load(costs, x * LANES), heard)
    nearby = lanes.minimum(lanes.lane_above(cost, blocked), lanes.lane_below(cost, blocked))
    reachable = lanes.minimum(cost, lanes.add(nearby, lanes.splat(_STEP)))
    lanes.store(messages, x * _SLOT + LANES, lanes.subtract(reachable, lanes.splat(lanes.lowest(cost))))
    lanes.store(totals, x * LANES, lanes.add(lanes.load(totals, x * LANES), heard))


@inner
def _choose(totals: Array, lows: Array, outside: Array, scratch: Array, disparity: Array) -> None:
    """The cheapest disparity of each pixel in a row. A left pixel goes to its cheapest claimant."""
    claims, columns = scratch[0], scratch[1]
    for column in range(len(outside)):
        claims[column] = 1 << 30
    for x in range(len(lows)):
        total = lanes.load(totals, x * LANES)
        best = lanes.lowest(total)
        shift = lows[x] + np.int64(lanes.find(total, best))
        at = np.uintp(min(max(x + shift + LANES, 0), len(outside) - 1))
        disparity[x], columns[x], claims[at] = shift, at, min(claims[at], np.int64(best) << 20 | x)
    for x in range(len(lows)):
        at = np.uintp(columns[x])
        if (abs((claims[at] & 0xFFFFF) - x) > 1) | (outside[at] != 0):
            disparity[x] = UNMATCHED
