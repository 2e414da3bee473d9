"""Pretrained networks that describe pictures. Only using one needs the `networks` extra."""

from wavcore.networks.network import DINOV2, SIGLIP, Network, are_installed

__all__ = ["DINOV2", "SIGLIP", "Network", "are_installed"]
