"""Compares tone-map=clip with FFmpeg's zscale."""

import shutil
import subprocess

import pytest
from launch import expect_close, ffmpeg, photo, run
from pytest import importorskip


def has_zscale():
    return shutil.which("ffmpeg") and b"zscale" in subprocess.check_output(
        ["ffmpeg", "-v", "error", "-filters"]
    )


def hdr_photo(is_grey):
    """Planes of 10-bit YUV. Read as PQ or HLG, a photo's highlights are far over white."""
    np = importorskip("numpy")
    rgb = photo("coffee.png") / 255 * 0.8
    luma = rgb @ [0.2627, 0.678, 0.0593]
    chroma = [(rgb[..., 2] - luma) / 1.8814, (rgb[..., 0] - luma) / 1.4746]
    planes = [64 + 876 * luma, *(512 + 896 * plane * (0 if is_grey else 0.4) for plane in chroma)]
    return np.rint(planes).astype("<u2")


@pytest.mark.parametrize(
    ("colorimetry", "transfer"),
    [("bt2100-pq", "smpte2084"), ("bt2100-hlg", "arib-std-b67"), ("bt2020-10", "bt2020-10")],
)
def test_clip_is_zscales(backend, colorimetry, transfer):
    if not has_zscale():
        pytest.skip("no FFmpeg with zscale")
    # zscale raises each channel of HLG to the system gamma, which is the OOTF only for greys.
    planes = hdr_photo(is_grey="hlg" in colorimetry)
    _, height, width = planes.shape
    caps = f"video/x-raw,format=Y444_10LE,width={width},height={height},colorimetry={colorimetry}"
    ours = run(backend, planes, "fusedconvert tone-map=clip ! other/tensors", "float32", caps)
    planes.tofile("hdr")
    steps = [
        f"setparams=range=tv:colorspace=bt2020nc:color_primaries=bt2020:color_trc={transfer}",
        "zscale=t=linear:npl=203:agamma=0",
        "format=gbrpf32le",
        "zscale=p=709:t=709:agamma=0",
        "format=gbrpf32le",
    ]
    source = f"-f rawvideo -pix_fmt yuv444p10le -s {width}x{height} -i hdr"
    ffmpeg(f"{source} -vf {','.join(steps)} -f rawvideo theirs")
    theirs = importorskip("numpy").fromfile("theirs", "float32").reshape(planes.shape)[[2, 0, 1]]
    theirs = theirs.clip(0, 1)
    assert theirs.std() > 0.1
    # At the gamut's edge neither has the precision, so there linear light is compared.
    expect_close(ours.astype(float) ** 2.4, theirs**2.4, 1e-3)
    inside = theirs.ravel() > 0.05
    expect_close(ours[inside] * 255, theirs.ravel()[inside] * 255, 0.25)
