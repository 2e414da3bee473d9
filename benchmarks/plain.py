"""What `baseline.py` lacks, on plain libraries. Benchmarks time these, and tests compare with them."""

import cv2
import numpy as np
import pyrtools
import rasterio
from numpy.lib.stride_tricks import sliding_window_view
from scipy import optimize, stats
from scipy.special import gammaincc, gammaln, hyp2f1, ndtri, psi


def variational(target, weights, low, high, limit, passes):
    """Combettes's block-iterative solver, step by step as it is written."""
    u = target.copy()
    for _ in range(passes):
        dx, dy = np.diff(u, append=u[:, -1:]), np.diff(u, axis=0, append=u[-1:])
        length = np.sqrt(dx * dx + dy * dy)
        tv = float(length.sum())
        if tv <= 1.01 * limit:
            break
        length[length == 0] = 1
        t = -np.diff(dx / length, prepend=u.dtype.type(0)) - np.diff(
            dy / length, axis=0, prepend=u.dtype.type(0)
        )
        a1, a2 = u.clip(low, high) - u, t * (-(tv - limit) / _dot(t, t))
        z, b = (a1 + a2) / 2, target - u
        scaled, weighted = z / weights, weights * b
        lam = (_dot(a1, a1) + _dot(a2, a2)) / 2 / _dot(scaled, z)
        d = lam * scaled
        p, mu, nu = -_dot(weighted, d), _dot(weighted, b), lam * _dot(d, z)
        rho = mu * nu - p * p
        if rho <= 1e-12 * mu * nu:
            u = u + d
        elif p * nu >= rho:
            u = target + (1 + p / nu) * d
        else:
            u = u + (nu * p / rho) * b + (nu * mu / rho) * d
    return u.clip(low, high)


def _dot(a, b):
    return float(np.vdot(a, b))


def fit_ggd_exactly(band):
    """Maximum likelihood in float64, by bracketing, with the shape from 0.1 to 10."""
    sizes = np.abs(band).ravel().astype(float)
    logs, share = np.log(sizes[sizes > 0]), (sizes > 0).mean()

    def score(beta):
        powers = np.exp(beta * logs)
        return (
            1 + (psi(1 / beta) + np.log(beta * share * powers.mean())) / beta - powers @ logs / powers.sum()
        )

    # Exact zeros make the likelihood rise again towards 0, so the root is sought from above.
    grid = np.geomspace(10, 0.1, 24)
    rising = next((place for place, beta in enumerate(grid) if score(beta) > 0), None)
    beta = 0.1 if rising is None else optimize.brentq(score, *grid[rising - 1 : rising + 1]) if rising else 10
    return (beta * np.mean(sizes**beta)) ** (1 / beta), beta


def fit_sirv(*bands, window):
    """`baseline.fit_sirv`, for any window and one view or two."""
    w = np.vstack([sliding_window_view(band, (window, window)).reshape(-1, window**2).T for band in bands])
    size = len(w)
    scatter, textures = np.eye(size), np.ones(w.shape[1], "f4")
    for _ in range(11):
        previous, scatter = scatter, ((w / textures) @ w.T).astype("f8") + 1e-6 * np.eye(size)
        scatter *= size / np.trace(scatter)
        inverse = np.linalg.inv(scatter)
        textures = np.maximum(np.einsum("ij,ij->j", inverse.astype("f4") @ w, w) / size, 1e-6)
        if np.trace(step := inverse @ previous) - np.linalg.slogdet(step)[1] - size < 2e-6:
            break
    centre = (logs := np.log(textures)).mean()
    logs -= centre
    shape = 1.28 / (logs.std() + 0.1)
    for _ in range(5):
        power = np.exp(np.float32(shape) * logs)
        first, second = power @ logs / power.sum(), power @ logs**2 / power.sum()
        shape = float(
            np.clip(shape - (first - 1 / shape) / (second - first**2 + shape**-2), max(shape / 2, 0.05), 20)
        )
    return scatter, shape, np.exp(centre) * np.exp(np.float32(shape) * logs).mean() ** (1 / shape)


def fit_bgg(right, other):
    """The shape and the scatter, by moments."""
    w = np.stack([right.ravel(), other.ravel()])
    covariance = (w @ w.T).astype(float) / w.shape[1] + 1e-12 * np.eye(2)
    kurtosis = np.mean(
        np.einsum("ij,ij->j", np.linalg.inv(covariance).astype(w.dtype) @ w, w) ** 2, dtype=float
    )

    def excess(beta):
        return np.log(4 / max(kurtosis, 1e-9)) + gammaln(1 / beta) + gammaln(3 / beta) - 2 * gammaln(2 / beta)

    beta = 10 if excess(10) > 0 else 0.1 if excess(0.1) < 0 else optimize.brentq(excess, 0.1, 10)
    return beta, covariance * 2 ** (1 - 1 / beta) * np.exp(gammaln(1 / beta) - gammaln(2 / beta))


def bgg_kld(beta, scatter):
    """KL(item || query), a row for each query."""
    query, logdet = beta[:, None], np.linalg.slogdet(scatter)[1]
    mean = np.linalg.inv(scatter).reshape(-1, 4) @ scatter.reshape(-1, 4).T / 2
    spread = np.clip(1 - np.exp(logdet - logdet[:, None]) / mean**2, 0, 1)
    norm = np.log(beta) - gammaln(1 / beta) - np.log(2) / beta - logdet / 2
    moment = (
        (query / beta - 1) * np.log(2)
        + gammaln((query + 1) / beta)
        - gammaln(1 / beta)
        + query * np.log(mean)
    )
    return norm - norm[:, None] - 1 / beta + np.exp(moment) * hyp2f1((1 - query) / 2, -query / 2, 1, spread)


def gsp(image, orientations, fit=lambda x: stats.gennorm.fit(x, floc=0)[::-2]):
    """The Gaussianized steerable pyramid's features. `fit` gives a band's (alpha, beta)."""

    def normal(x):
        alpha, beta = fit(x.ravel())
        return -np.sign(x) * ndtri((gammaincc(1 / beta, (np.abs(x) / alpha) ** beta) / 2).clip(1e-300))

    pyramid = pyrtools.pyramids.SteerablePyramidFreq(image, 2, orientations - 1, is_complex=True).pyr_coeffs
    fine, coarse = ([pyramid[scale, k] for k in range(orientations)] for scale in (0, 1))
    scales = [[normal(band.real) for band in bands] for bands in (fine, coarse)]
    spectra = (np.pad(np.fft.fftshift(np.fft.fft2(band)), len(band) // 2) for band in coarse)
    parents = [c * c / np.abs(c) for c in (np.fft.ifft2(np.fft.ifftshift(each)) for each in spectra)]
    lags = [(0, dx) for dx in range(4)] + [(dy, dx) for dy in (1, 2, 3) for dx in range(-3, 4)]
    features = []
    for y in scales[0] + scales[1]:
        circular = np.fft.irfft2(np.abs(np.fft.rfft2(y)) ** 2) / y.size
        features += [circular[lag] for lag in lags]
    features += [np.mean(y * other) for ys in scales for k, y in enumerate(ys) for other in ys[k:]]
    for mapped in ([normal(part(c)) for c in parents] for part in (np.real, np.imag)):
        features += [np.mean(y * other) for y in scales[0] for other in mapped]
    return np.array(features)


def vertical_errors(left, right):
    """How far apart in y the SIFT matches of two files are. Nothing is discarded for being far."""
    found = []
    for path in (left, right):
        with rasterio.open(path) as file:
            pixels, mask = file.read(1).astype(float), file.dataset_mask()
        low, high = np.percentile(pixels[mask > 0], [0.5, 99.5])
        image = np.clip((pixels - low) * 255 / (high - low), 0, 255).astype(np.uint8)
        found.append(
            cv2.SIFT.create(8000).detectAndCompute(image, cv2.erode(mask, np.ones((9, 9), np.uint8)))
        )
    (lefts, left_codes), (rights, right_codes) = found
    nearest = cv2.BFMatcher().knnMatch(left_codes, right_codes, 2)
    clear = [best for best, second in nearest if best.distance < 0.7 * second.distance]
    return np.abs([lefts[each.queryIdx].pt[1] - rights[each.trainIdx].pt[1] for each in clear])
