"""The extents at which a kernel changes its code, in the order in which a run aims at them."""

from itertools import permutations

import numpy as np

_BLOCKS = (8, 16, 32, 64, 128, 256, 512, 1024)
# A budget may not last for all. In these steps a slow function shows what the next will cost.
_PAST_BLOCKS = (33, 129, 257, 513, 1025, 17, 9, 65, 2049, 4097)
_OTHERS = (*_BLOCKS, *(block - 1 for block in _BLOCKS), 24, 96, 100, 768, 1000, 1536, 2048)
_PAIRS = ((33, 65), (65, 129), (257, 129), (33, 1025))


def edges(names: list[str], seed: int, number: int) -> dict[str, int]:
    """Every third case has one. Of the rest, some have two at once."""
    rng = np.random.default_rng(seed)
    if names and number % 3 == 0:
        extents = [*_PAST_BLOCKS, *rng.permutation(_OTHERS).tolist()]
        return {names[number // 3 % len(names)]: extents[number // 3 // len(names) % len(extents)]}
    pairs = list(permutations(names, 2))
    cells = [(pairs[k], extents) for extents in _PAIRS for k in rng.permutation(len(pairs))]
    if number % 6 == 1 and number // 6 < len(cells):
        return dict(zip(*cells[number // 6], strict=True))
    return {}
