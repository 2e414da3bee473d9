"""Wavelet transforms of stacks of tiles."""

from wavcore.transforms.subbands import PackedSubbands, Subbands
from wavcore.transforms.wavelets import decompose, reconstruct, synthesis_gains, wavelet_name

__all__ = ["PackedSubbands", "Subbands", "decompose", "reconstruct", "synthesis_gains", "wavelet_name"]
