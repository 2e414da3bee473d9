"""A network on a CPU: rounded to 8 bits once for each machine, and then run by ONNX Runtime."""

import os
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from wavcore.kernels import Array

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or importing it reports to its makers


def convert(folder: Path, side: int, target: Path) -> None:
    """From the published weights in a folder. It takes up to a minute."""
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    from wavcore.networks.torch_models import export, quietly

    with TemporaryDirectory(dir=target.parent) as scratch, quietly():
        whole, rounded = Path(scratch, "whole.onnx"), Path(scratch, "rounded.onnx")
        export(folder, side, whole)
        graph = onnx.load(whole)
        del graph.graph.value_info[:]  # the quantizer infers shapes itself, and refuses any that differ
        # Weights get 7 bits, since sums of 8-bit products overflow on processors without VNNI.
        quantize_dynamic(
            graph,
            rounded,
            op_types_to_quantize=["MatMul"],
            per_channel=True,
            reduce_range=True,
            extra_options={"MatMulConstBOnly": True},
        )
        rounded.replace(target)


def for_cpu(converted: Path) -> Callable[[Array], Array]:
    """Pictures go one at a time, as in a batch each would change how the others are rounded."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS") or 0)  # one in a worker
    session = onnxruntime.InferenceSession(converted, options, providers=["CPUExecutionProvider"])
    return lambda pictures: np.vstack([session.run(None, {"pictures": each[None]})[0] for each in pictures])
