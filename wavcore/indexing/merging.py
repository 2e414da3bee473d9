"""Which parts to write again along with new rows, so that parts stay few and a row is rarely written."""

import math
from collections.abc import Mapping

_AT_ONCE = 4


def to_merge[Part](sizes: Mapping[Part, int], new_rows: int, largest: int) -> set[Part]:
    """Four parts of one order of size become one, unless they are over a quarter of the `largest`."""
    chosen, waiting = set[Part](), {part for part, size in sizes.items() if size * _AT_ONCE < largest}
    while new_rows:
        peers = {part for part in waiting - chosen if _order(sizes[part]) <= _order(new_rows)}
        if len(peers) + 1 < _AT_ONCE:
            break
        chosen |= peers
        new_rows += sum(sizes[part] for part in peers)
    return chosen


def _order(size: int) -> int:
    return int(math.log2(size) // math.log2(_AT_ONCE))
