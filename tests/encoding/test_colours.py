import numpy as np
import pytest

from fashion_index.encoding.colours import SWATCHES, dominant_colours, take_swatches


@pytest.mark.parametrize("seed", range(5))
def test_swatches_come_from_inside_each_mask_and_cover_it_evenly(seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, 4, (2, 40, 32))
    pixels = np.zeros((2, 160, 128, 3), np.uint8)
    pixels[..., 0] = labels.repeat(4, 1).repeat(4, 2)
    pixels[:, 80:, :, 1] = 1
    masks = (labels[:, None] == np.arange(3)[:, None, None]) * np.float32(0.9) + np.float32(0.02)
    swatches = take_swatches(pixels, masks)
    assert (swatches[..., 0] == np.arange(3)[:, None]).all()
    lower = (masks[:, :, 20:] > 0.5).sum((2, 3)) / (masks > 0.5).sum((2, 3))
    np.testing.assert_allclose(swatches[..., 1].mean(2), lower, atol=0.01)


def test_an_empty_mask_still_gives_swatches():
    swatches = take_swatches(np.full((1, 160, 128, 3), 9, np.uint8), np.zeros((1, 3, 40, 32), np.float32))
    assert swatches.shape == (1, 3, SWATCHES, 3) and (swatches == 9).all()


@pytest.mark.parametrize("seed", range(5))
def test_shades_are_one_colour_and_the_largest_comes_first(seed):
    rng = np.random.default_rng(seed)
    truth = np.array([[200, 30, 40], [20, 25, 70], [235, 235, 230]])
    cloth = truth.repeat([140, 80, 36], axis=0) + rng.normal(0, 4, (256, 1))
    colours, shares = dominant_colours(rng.permutation(cloth).clip(0, 255).astype(np.uint8)[None])
    np.testing.assert_allclose(colours[0, :3], truth, atol=3)
    np.testing.assert_allclose(shares[0], np.array([140, 80, 36, 0, 0]) / 256, atol=0.01)
