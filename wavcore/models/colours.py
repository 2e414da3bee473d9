"""The colour of `wavkind`: hues, and where they change, against brightness and structure."""

import numpy as np

from wavcore.kernels import Array
from wavcore.models.covariance import log_moments
from wavcore.models.fields import Fields, Scalars, gradient
from wavcore.models.smoothing import smooth
from wavcore.transforms.downsampling import downsample

_LEAST_VARIANCE = 0.05


def colour(fields: Fields, differences: Array) -> Array:
    """From a tile's coarse fields, and its two colour differences at half size."""
    scalars, planes = Scalars(*fields.scalars), downsample(downsample(differences))
    planes = planes[:, : len(scalars.brightness), : len(scalars.brightness[0])]  # an odd side was padded
    slopes = np.sqrt([(gradient(plane) ** 2).sum(axis=0) for plane in planes])
    edges = np.log(smooth(slopes, planes.shape[1:], 1.0) + 0.2)
    given = [scalars.brightness, scalars.contrast, scalars.parallel, scalars.square, scalars.coarsest]
    return log_moments(np.array([*given, *np.arcsinh(planes / 4), *edges]), _LEAST_VARIANCE, len(given))
