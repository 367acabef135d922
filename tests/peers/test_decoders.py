"""Files that FFmpeg makes in deep and unusual formats run straight from decodebin."""

import shutil
import subprocess

import pytest
from launch import expect_close, ffmpeg, photo
from pytest import importorskip

pytestmark = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="no ffmpeg")

WIDTH, HEIGHT = 720, 480  # as DV must be
X265 = "-c:v libx265 -preset ultrafast -x265-params log-level=none:qp=10"
# The file, FFmpeg's format and options, the bits of a code, and the decoder that it needs.
VIDEOS = {
    "prores-422": ("a.mov", "yuv422p10le -c:v prores_ks -profile:v hq", 10, "avdec_prores"),
    "prores-4444": ("a.mov", "yuva444p10le -c:v prores_ks -profile:v 4444", 12, "avdec_prores"),
    "h264-422-10": ("a.mp4", "yuv422p10le -c:v libx264 -preset ultrafast -qp 10", 10, "avdec_h264"),
    "hevc-12": ("a.mp4", f"yuv420p12le {X265}", 12, "avdec_h265"),
    "hevc-444": ("a.mp4", f"yuv444p10le {X265}", 10, "avdec_h265"),
    "v210": ("a.mov", "yuv422p10le -c:v v210", 10, "qtdemux"),
    "dv": ("a.avi", "yuv411p -r 30000/1001 -c:v dvvideo", 8, "avdec_dvvideo"),
    "vp9-alpha": ("a.webm", "yuva420p -c:v libvpx-vp9 -speed 8 -crf 8", 8, "vp9alphadecodebin"),
}


def encode(name, options, frames=1):
    """A photo with 16 bits that all matter, and a ramp in alpha, which is returned too."""
    np = importorskip("numpy")
    colours = np.pad(photo("coffee.png"), ((0, 80), (0, 120), (0, 0)), "reflect") * 256.0
    colours += np.random.default_rng(1).integers(256, size=(HEIGHT, WIDTH, 1))
    alpha = np.broadcast_to(np.linspace(0, 65535, WIDTH), (HEIGHT, WIDTH))
    picture = np.dstack([colours, alpha]).astype("<u2")
    picture.tofile("picture")
    source = f"-f rawvideo -pix_fmt rgba64le -s {WIDTH}x{HEIGHT} -i picture"
    ffmpeg(f"-stream_loop {frames - 1} {source} -pix_fmt {options} {name}")
    return picture


def decode(backend, name, decoder, channels):
    """The first frame, as rows of 16-bit codes."""
    if subprocess.run(["gst-inspect-1.0", "--exists", decoder], check=False).returncode:
        pytest.skip(f"no {decoder}")
    line = (
        f"filesrc location={name} ! decodebin force-sw-decoders=true ! "
        f"fusedconvert backend={backend} layout=nhwc channels={channels} ! "
        "other/tensors,types=uint16 ! filesink location=ours"
    )
    done = subprocess.run(
        ["gst-launch-1.0", *line.split()], capture_output=True, text=True, check=False
    )
    assert not done.returncode and "WARNING" not in done.stdout + done.stderr, (
        done.stdout + done.stderr
    )
    return (
        importorskip("numpy")
        .fromfile("ours", "<u2")
        .reshape(-1, HEIGHT, WIDTH, {"gray": 1, "rgb": 3, "rgba": 4}[channels])[0]
    )


@pytest.mark.parametrize("codec", VIDEOS)
def test_video_is_read_at_full_depth(backend, codec):
    np = importorskip("numpy")
    name, options, bits, decoder = VIDEOS[codec]
    picture = encode(name, options, frames=3)
    grey = decode(backend, name, decoder, "gray")
    ffmpeg(f"-i {name} -f rawvideo planes")
    luma = np.fromfile("planes", "<u2" if bits > 8 else "u1", WIDTH * HEIGHT)
    # GStreamer has ProRes 4444 decoded to 10 bits, where FFmpeg has 12.
    bound = 65535 / 876 if codec == "prores-4444" else 1
    expect_close(grey, np.clip((luma / 2 ** (bits - 8) - 16) / 219, 0, 1) * 65535, bound)

    if not options.startswith("yuva"):
        picture[..., 3] = 65535
    errors = abs(decode(backend, name, decoder, "rgba") / 257 - picture / 257).mean((0, 1))
    assert errors.max() < 5, f"the colours are off by {errors} codes of 8 bits, on average"


@pytest.mark.parametrize(
    ("name", "pixels", "decoder", "channels"),
    [
        ("a.png", "rgba64be", "pngdec", "rgb"),
        ("a.png", "rgb48be", "pngdec", "rgb"),
        ("a.png", "gray16be", "pngdec", "gray"),
        ("a.pgm", "gray16be", "pnmdec", "gray"),
    ],
)
def test_a_photo_of_16_bits_is_exact(backend, name, pixels, decoder, channels):
    """Not in alpha, which pngdec shifts by a pixel."""
    if pixels == "rgb48be" and b" 1.22." in subprocess.check_output(
        ["gst-launch-1.0", "--version"]
    ):
        pytest.skip("this pngdec shifts the channels of 16-bit RGB")
    encode(name, pixels)
    ffmpeg(f"-i {name} -pix_fmt {pixels} -f rawvideo theirs")
    theirs = importorskip("numpy").fromfile("theirs", ">u2")
    expect_close(
        decode(backend, name, decoder, channels), theirs.reshape(HEIGHT, WIDTH, -1)[..., :3], 0
    )
