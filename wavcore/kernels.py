"""How kernels are compiled, and the scalar helpers that keep their loops vectorised.

LLVM vectorises a Numba loop only if it calls no maths library and no index can be negative. So
kernels slice their arrays first, count from zero, and use `exp32` in place of `math.exp`.
"""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numba
import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

MAX_EXPONENT = 80.0  # keeps a sum of exponentials within float32
_OPTIONS = {"nogil": True, "fastmath": True, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile on first use and keep the result on disk. Fast maths: never pass a kernel NaN."""
    return numba.njit(cache=True, **_OPTIONS)(function)


def inner(function: Function) -> Function:
    """A part of a kernel. It cannot allocate, so its slices cost no reference counting."""
    unwrapped = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(_nrt=False, forceinline=True, **unwrapped, **_OPTIONS)(function)


@inner
def exp32(x: Any) -> Any:
    """e**x to float32 accuracy, for x held within +-MAX_EXPONENT."""
    f32 = np.float32
    power = min(max(f32(x), f32(-MAX_EXPONENT)), f32(MAX_EXPONENT)) * f32(1.4426950409)
    whole = np.rint(power)
    r = power - whole
    high = f32(0.05550742675) + r * (f32(0.00967546940) + r * f32(0.00132669799))
    fraction = f32(1.00000007) + r * (f32(0.69314694907) + r * (f32(0.24022121576) + r * high))
    return fraction * np.int32((np.int32(whole) + 127) << 23).view(f32)
