"""Indices as a stream of words, through the range coder of `constriction`.

Each band is sent as its reach, its histogram to half an octave, and then its indices under that
histogram. Every weight is a whole number, so any machine decodes alike.
"""

from typing import Any

import numpy as np
from constriction import stream

from wavcore.kernels import Array

_WEIGHTS = np.array([0, *((5 + 2 * (code % 2)) << (code // 2) for code in range(48))], float)
_BOUNDS = np.sqrt(_WEIGHTS[1:] * _WEIGHTS[:-1]) / _WEIGHTS[1]


def _model(weights: Array) -> Any:
    return stream.model.Categorical(weights, perfect=False)


_COUNT_CODES = _model(np.maximum(64 // np.arange(1, len(_WEIGHTS) + 1), 4).astype(float))
_BIT_LENGTHS = stream.model.Uniform(16)


def encode(indices: Array, spans: list[slice]) -> Array:
    """One tile's int16 indices, as uint32."""
    coder = stream.queue.RangeEncoder()
    for span in spans:
        band = indices[span].astype(np.int32)
        reach = int(np.abs(band).max())
        coder.encode(reach.bit_length(), _BIT_LENGTHS)
        if reach:
            codes = np.searchsorted(_BOUNDS, np.bincount(band + reach, minlength=2 * reach + 1)).astype(
                np.int32
            )
            coder.encode(reach, stream.model.Uniform(2 ** reach.bit_length()))
            coder.encode(codes, _COUNT_CODES)
            coder.encode(band + reach, _model(_WEIGHTS[codes]))
    return coder.get_compressed()


def decode(words: Array, spans: list[slice]) -> Array:
    coder, indices = stream.queue.RangeDecoder(words), np.zeros(spans[-1].stop, np.int16)
    for span in spans:
        if length := coder.decode(_BIT_LENGTHS):
            reach = coder.decode(stream.model.Uniform(2**length))
            model = _model(_WEIGHTS[coder.decode(_COUNT_CODES, 2 * reach + 1)])
            indices[span] = coder.decode(model, span.stop - span.start) - reach
    return indices
