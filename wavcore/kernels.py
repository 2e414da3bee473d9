"""How kernels are compiled, and the scalar helpers that keep their loops vectorised.

LLVM vectorises a Numba loop only if it calls no maths library and no index can be negative. So
kernels slice their arrays first, count from zero, and use `exp32` and `log32` in place of `math`'s.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

type Array = NDArray[Any]

MAX_EXPONENT = 80.0  # keeps a sum of exponentials within float32
_LOG2_E = 1.4426950409
_CACHE_LINE = 64
_OPTIONS = {"nogil": True, "fastmath": True, "error_model": "numpy"}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use and keep the result on disk. Fast maths: never pass a kernel NaN."""
    return numba.njit(cache=True, **_OPTIONS)(function)


def inner[Function: Callable[..., Any]](function: Function) -> Function:
    """A part of a kernel, which is compiled into it."""
    return numba.njit(forceinline=True, **_OPTIONS)(function)


@register_jitable  # type: ignore[untyped-decorator]
def aligned_zeros(shape: tuple[int, ...]) -> Array:
    """Float32, starting on a cache line. Numba's own may start halfway, and split each 512-bit access."""
    count = np.array(shape).prod()
    memory = np.zeros(count + _CACHE_LINE, np.float32)
    start = -np.intp(memory.ctypes.data) % _CACHE_LINE // memory.itemsize
    return memory[start : start + count].reshape(shape)


@inner
def exp32(x: Any) -> Any:
    """e**x to float32 accuracy, for x held within +-MAX_EXPONENT."""
    return power_of_two(bounded(np.float32(x) * np.float32(_LOG2_E)))


@inner
def bounded(power: Any) -> Any:
    """A float32 power of two, held within what MAX_EXPONENT allows."""
    most = np.float32(MAX_EXPONENT * _LOG2_E)
    return min(max(power, -most), most)


@inner
def power_of_two(power: Any) -> Any:
    """For a `bounded` one."""
    f32, i32, whole = np.float32, np.int32, np.rint(power)
    r = power - whole
    high = f32(0.24022121576) + r * f32(0.05550742675) + r * r * (f32(0.00967546940) + r * f32(0.00132669799))
    fraction = f32(f32(1.00000007) + r * f32(0.69314694907) + r * r * high)
    return i32(fraction.view(i32) + i32(i32(whole) << 23)).view(f32)


@inner
def log32(x: Any) -> Any:
    """ln x to float32 accuracy, for a positive x."""
    f32, i32, root_half = np.float32, np.int32, 0x3F3504F3
    bits = i32(f32(x).view(i32) - root_half)
    fraction = i32((bits & 0x7FFFFF) + root_half).view(f32)
    s = (fraction - f32(1)) / (fraction + f32(1))
    series = f32(2) + s * s * (f32(2 / 3) + s * s * (f32(2 / 5) + s * s * f32(2 / 7)))
    return f32(i32(bits >> 23)) * f32(0.6931471806) + s * series
