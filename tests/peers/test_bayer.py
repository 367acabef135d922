"""Compares both demosaics with others' on a photo."""

import pytest
from launch import expect_close, photo, run
from pytest import importorskip

# OpenCV names a pattern by the second row's second and third samples.
PATTERNS = {"rggb": "BG", "bggr": "RG", "grbg": "GB", "gbrg": "GR"}

# Malvar, He and Cutler, "High-quality linear interpolation for demosaicing of Bayer-patterned color
# images", in eighths.
GREEN = [[0, 0, -1, 0, 0], [0, 0, 2, 0, 0], [-1, 2, 4, 2, -1], [0, 0, 2, 0, 0], [0, 0, -1, 0, 0]]
IN_ROW = [
    [0, 0, 0.5, 0, 0],
    [0, -1, 0, -1, 0],
    [-1, 4, 5, 4, -1],
    [0, -1, 0, -1, 0],
    [0, 0, 0.5, 0, 0],
]
OPPOSITE = [
    [0, 0, -1.5, 0, 0],
    [0, 2, 0, 2, 0],
    [-1.5, 0, 6, 0, -1.5],
    [0, 2, 0, 2, 0],
    [0, 0, -1.5, 0, 0],
]


def mosaic_of(pattern, bits):
    """The samples, and where each colour has its own."""
    np = importorskip("numpy")
    picture = photo("coffee.png")[:399].astype(int) * (2**bits - 1) // 255
    colours = np.tile(np.reshape(list(pattern), (2, 2)), (200, 300))[:399]
    masks = np.dstack([colours == colour for colour in "rgb"])
    return (picture * masks).sum(2).astype("u1" if bits == 8 else "<u2"), masks


def demosaic(backend, samples, pattern, method):
    height, width = samples.shape
    depth = "" if samples.itemsize == 1 else "16le"
    caps = f"video/x-bayer,format={pattern}{depth},width={width},height={height}"
    line = f"fusedconvert demosaic={method} layout=nhwc ! other/tensors,types={samples.dtype}"
    return run(backend, samples, line, samples.dtype, caps).reshape(height, width, 3)


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("pattern", PATTERNS)
def test_bilinear_is_opencvs(backend, pattern, bits):
    """OpenCV rounds halves up, and copies its outermost pixels from the next ones."""
    cv2 = importorskip("cv2")
    samples, _ = mosaic_of(pattern, bits)
    theirs = cv2.cvtColor(samples, getattr(cv2, f"COLOR_Bayer{PATTERNS[pattern]}2RGB"))
    expect_close(demosaic(backend, samples, pattern, "bilinear")[1:-1, 1:-1], theirs[1:-1, 1:-1], 1)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_malvar_has_the_published_kernels(backend, pattern):
    np, ndimage = importorskip("numpy"), importorskip("scipy.ndimage")
    samples, masks = mosaic_of(pattern, 8)
    green, in_row, in_column, opposite = (
        ndimage.convolve(samples / 8, np.array(kernel), mode="mirror")
        for kernel in (GREEN, IN_ROW, np.transpose(IN_ROW), OPPOSITE)
    )

    def red_or_blue(own):
        places = [own, own.any(1)[:, None], own.any(0)[None]]
        return np.select(np.broadcast_arrays(*places), [samples, in_row, in_column], opposite)

    planes = (
        red_or_blue(masks[..., 0]),
        np.where(masks[..., 1], samples, green),
        red_or_blue(masks[..., 2]),
    )
    expect_close(demosaic(backend, samples, pattern, "malvar"), np.dstack(planes).clip(0, 255), 0.5)
