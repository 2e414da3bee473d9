"""Quantizers that meet a rate in bits per pixel (Chaker 2016)."""

from wavcore.quantize.coded import QUANTIZERS, Coded
from wavcore.quantize.encoder import Encoder, Layer

__all__ = ["QUANTIZERS", "Coded", "Encoder", "Layer"]
