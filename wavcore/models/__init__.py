"""Statistical models of detail subbands: how each is fitted, and the divergence between two fits.

A model offers two functions. `fit` maps the subbands of one or more views to signatures of shape
(tiles, bands, parameters). `divergences` maps the signatures of items and of queries to
KL(item || query), summed over bands, with a row for each query. A third, `probabilities`,
gives the fitted distribution function at the samples of one band, to judge the fit by.
"""
