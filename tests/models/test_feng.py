import numpy as np
import pytest
from scipy import ndimage

from scenes import texture
from wavcore.metrics.ranking import Ranker
from wavcore.models import feng


@pytest.mark.parametrize("shape", [(256, 256), (70, 133)])
def test_edge_histograms_equal_a_loop_over_blocks(shape):
    image, expected = texture(0, shape, 2).astype(float), np.zeros((4, 4, 5))
    half, (tall, wide) = max(int(np.sqrt(image.size / 1100) / 2), 1), np.array(shape) // 4
    for row, column in np.ndindex(4, 4):
        region = image[row * tall :, column * wide :]
        blocks = list(np.ndindex(tall // (2 * half), wide // (2 * half)))
        for y, x in blocks:
            p, q, r, s = (
                region[(2 * y + a) * half :, (2 * x + b) * half :][:half, :half].mean()
                for a, b in np.ndindex(2, 2)
            )
            edges = np.abs(
                [p - q + r - s, p + q - r - s, 2**0.5 * (p - s), 2**0.5 * (q - r), 2 * (p - q - r + s)]
            )
            expected[row, column, edges.argmax()] += (edges.max() >= 11) / len(blocks)
    np.testing.assert_allclose(feng.edge_histograms(image[None])[0], expected.reshape(16, 5), atol=0.021)


def test_the_relief_distance_is_the_diffusion_distance():
    heights = np.random.default_rng(0).normal(size=(2, 50, 50)) * [[[3]], [[20]]]
    first, second = (
        np.histogram(each.clip(-32, 31), np.arange(65) - 32.5)[0] / each.size for each in heights
    )
    gap, expected = first - second, 0
    for _ in range(7):
        expected += np.abs(gap).sum()
        gap = ndimage.convolve1d(gap, [0.1065, 0.7870, 0.1065], mode="nearest")[::2]
    signatures = feng.relief_histograms(heights)
    assert feng.distances(signatures, signatures)[0].tolist() == pytest.approx([0, expected], abs=1e-6)


@pytest.mark.parametrize("first", [None, 2, 6])
def test_only_the_nearest_tenth_is_ranked_again(first):
    distances = np.arange(31, dtype=np.float32)
    order = Ranker(np.arange(31))(distances, first, then=100 - distances)
    assert order.tolist() == [3, 2, 1, 0, *range(4, 31)][:first]
    assert distances[:5].tolist() == [0, 1, 2, 3, 4]
