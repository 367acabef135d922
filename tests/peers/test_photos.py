"""Compares the elements with Pillow, OpenCV, SciPy, GEGL and torchvision on real photos."""

import pathlib
import shutil
import subprocess
import tempfile

import pytest
from launch import expect_close, photo, run, run_to_codes
from pytest import importorskip

PHOTOS = ["coffee.png", "chelsea.png", "rocket.jpg", "clock_motion.png"]
FLOAT_BOUND = 0.25
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
IMAGENET = (
    "fusedcropresize short-side=256 ! fusedcropresize fit=center width=224 height=224 ! "
    "fusedconvert mean=<0.485,0.456,0.406> std=<0.229,0.224,0.225>"
)


def each_channel(picture, function):
    """Applies `function` to float planes, and clamps as an 8-bit format does."""
    numpy = importorskip("numpy")
    planes = [numpy.asarray(function(picture[..., c].astype("float32"))) for c in range(3)]
    return numpy.stack(planes, axis=-1).clip(0, 255)


def pillow_resize(picture, size, method, box=None):
    image = importorskip("PIL.Image")
    resample = getattr(image, method.upper())
    return each_channel(picture, lambda plane: image.fromarray(plane).resize(size, resample, box))


def test_antialiased_resizes_are_pillows(backend):
    cases = [
        ("coffee.png", "bilinear", (224, 224)),
        ("chelsea.png", "bicubic", (97, 61)),
        ("rocket.jpg", "lanczos", (333, 150)),
        ("clock_motion.png", "bicubic", (701, 433)),
    ]
    for name, method, size in cases:
        line = f"fusedcropresize method={method} width={size[0]} height={size[1]}"
        want = pillow_resize(photo(name), size, method)
        expect_close(run_to_codes(backend, photo(name), line), want, FLOAT_BOUND)


def test_weighing_by_alpha_is_pillows_resize_of_rgba(backend):
    """Pillow rounds the weighted colours to 8 bits, so they are compared as it holds them."""
    numpy, image = importorskip("numpy"), importorskip("PIL.Image")
    colours = photo("coffee.png")
    alpha = (photo("chelsea.png")[..., 1].astype(int) * 6 - 500).clip(0, 255).astype("uint8")
    picture = numpy.dstack([colours[:300, :451], alpha])
    line = "fusedcropresize width=150 height=120 weigh-alpha=true"
    got = run(backend, picture, line, "uint8", "video/x-raw,format=RGBA,width=451,height=300")
    want = numpy.asarray(image.fromarray(picture).resize((150, 120), image.BILINEAR))
    got = got.reshape(want.shape)
    expect_close(got[..., 3], want[..., 3], 1)
    weight = want[..., 3:] / 255
    expect_close(got[..., :3] * weight, want[..., :3] * weight, 3)


def test_a_fractional_window_is_pillows_box(backend):
    picture = photo("coffee.png")
    line = "fusedcropresize regions=<<100.25,50.5,300.5,200.25>> width=128 height=96"
    # Pillow reads past a box, up to the edge of the picture that it is given.
    want = pillow_resize(
        picture[50:251, 100:401], (128, 96), "bilinear", (0.25, 0.5, 300.75, 200.75)
    )
    expect_close(run_to_codes(backend, picture, line), want, FLOAT_BOUND)


def test_cover_is_pillows_fit(backend):
    image, operations = importorskip("PIL.Image"), importorskip("PIL.ImageOps")
    picture = photo("chelsea.png")
    want = each_channel(
        picture, lambda plane: operations.fit(image.fromarray(plane), (128, 128), image.BICUBIC)
    )
    line = "fusedcropresize fit=cover method=bicubic width=128 height=128"
    expect_close(run_to_codes(backend, picture, line), want, FLOAT_BOUND)


def test_plain_resizes_are_opencvs(backend):
    cv2 = importorskip("cv2")
    cases = [
        ("coffee.png", "bilinear", cv2.INTER_LINEAR, (224, 224)),
        ("chelsea.png", "bicubic", cv2.INTER_CUBIC, (640, 401)),
        ("rocket.jpg", "lanczos", cv2.INTER_LANCZOS4, (333, 150)),
        ("clock_motion.png", "area", cv2.INTER_AREA, (91, 77)),
    ]
    for name, method, flag, size in cases:
        line = f"fusedcropresize antialias=false method={method} width={size[0]} height={size[1]}"
        want = cv2.resize(photo(name).astype("float32"), size, interpolation=flag).clip(0, 255)
        expect_close(run_to_codes(backend, photo(name), line), want, FLOAT_BOUND)


def test_colour_conversions_are_opencvs(backend):
    cv2, numpy = importorskip("cv2"), importorskip("numpy")
    picture = photo("coffee.png")
    grey = run(backend, picture, "fusedconvert ! video/x-raw,format=GRAY8", "uint8")
    expect_close(grey, cv2.cvtColor(picture.astype("float32"), cv2.COLOR_RGB2GRAY), 1)
    # OpenCV's YCrCb is BT.601 at full range.
    yuv = numpy.moveaxis(cv2.cvtColor(picture, cv2.COLOR_RGB2YCrCb)[..., [0, 2, 1]], -1, 0)
    caps = "video/x-raw,format=Y444,width=600,height=400,colorimetry=1:4:0:0"
    rgb = run(backend, yuv, "fusedconvert ! video/x-raw,format=RGB", "uint8", caps)
    expect_close(rgb, cv2.cvtColor(numpy.dstack(yuv[[0, 2, 1]]), cv2.COLOR_YCrCb2RGB), 1)


def test_blurs_are_scipys(backend):
    ndimage = importorskip("scipy.ndimage")

    def gaussian(plane, sigma, mode="nearest"):
        return ndimage.gaussian_filter(plane, sigma, mode=mode, truncate=3)

    cases = [
        ("gaussian sigma=3 border=reflect", 1, lambda p: gaussian(p, 3, "mirror")),
        ("box radius=4 border=zero", 1, lambda p: ndimage.uniform_filter(p, 9, mode="constant")),
        ("dog offset=0.5", 2, lambda p: gaussian(p, 1) - gaussian(p, 2) + 127.5),
        ("unsharp sigma=2 amount=1.5", 4, lambda p: p + 1.5 * (p - gaussian(p, 2))),
    ]
    for name, (settings, gain, function) in zip(PHOTOS, cases):
        got = run_to_codes(backend, photo(name), f"fusedfilter filter={settings}")
        expect_close(got, each_channel(photo(name), function), gain * FLOAT_BOUND)


def test_convolution_is_scipys(backend):
    signal = importorskip("scipy.signal")
    picture = photo("chelsea.png")
    kernel = [[0.1, 0.3, 0, 0.05], [-0.1, 0.2, 0.25, 0.2]]
    text = str([kernel]).translate(str.maketrans("[]", "<>", " "))
    for mode, settings in [("same", "border=zero"), ("full", "expand=true")]:
        got = run_to_codes(
            backend, picture, f"fusedfilter filter=convolve kernels={text} {settings}"
        )
        want = each_channel(
            picture, lambda plane, mode=mode: signal.convolve2d(plane, kernel, mode)
        )
        expect_close(got, want, FLOAT_BOUND)


def test_sobel_is_opencvs(backend):
    cv2, numpy = importorskip("cv2"), importorskip("numpy")
    picture = photo("rocket.jpg")
    want = each_channel(
        picture, lambda plane: numpy.hypot(cv2.Sobel(plane, -1, 1, 0), cv2.Sobel(plane, -1, 0, 1))
    )
    got = run_to_codes(backend, picture, "fusedfilter filter=sobel border=reflect")
    expect_close(got, want, FLOAT_BOUND)


def gegl_edge_laplace(picture):
    if not shutil.which("gegl"):
        pytest.skip("no gegl")
    cv2 = importorskip("cv2")
    with tempfile.TemporaryDirectory() as folder:
        source, result = pathlib.Path(folder, "in.png"), pathlib.Path(folder, "out.png")
        cv2.imwrite(str(source), picture)
        subprocess.run(["gegl", source, "-o", result, "--", "gegl:edge-laplace"], check=True)
        return cv2.imread(str(result), cv2.IMREAD_UNCHANGED)[2:-2, 2:-2, :3] / 257


def test_edge_laplace_is_gegls(backend):
    for name in PHOTOS:
        want = gegl_edge_laplace(photo(name))
        assert want.max() > 5, "GEGL found no edges"
        got = run_to_codes(backend, photo(name), "fusedfilter filter=edge-laplace")
        expect_close(got, want, FLOAT_BOUND)


def expect_imagenet(backend, transform):
    """`transform` rounds to 8 bits after each of Pillow's two passes."""
    numpy = importorskip("numpy")
    deviation = numpy.reshape(STD, (3, 1, 1))
    for name in PHOTOS:
        want = numpy.asarray(transform(importorskip("PIL.Image").fromarray(photo(name))))
        got = run(backend, photo(name), IMAGENET, "float32").reshape(3, 224, 224)
        expect_close(got * deviation * 255, want * deviation * 255, 1.01)


def test_the_imagenet_line_is_pillows_resize_and_crop(backend):
    numpy = importorskip("numpy")

    def transform(image):
        width = 256 * image.width // image.height
        left = round((width - 224) / 2)
        image = image.resize((width, 256), importorskip("PIL.Image").BILINEAR)
        pixels = numpy.asarray(image)[16:240, left : left + 224]
        return numpy.moveaxis((pixels / 255 - MEAN) / STD, -1, 0)

    expect_imagenet(backend, transform)


def test_the_imagenet_line_is_torchvisions_transform(backend):
    transforms = importorskip("torchvision.transforms")
    steps = [transforms.Resize(256), transforms.CenterCrop(224), transforms.ToTensor()]
    expect_imagenet(backend, transforms.Compose([*steps, transforms.Normalize(MEAN, STD)]))
