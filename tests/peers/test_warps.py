"""Compares fusedwarp with OpenCV and scikit-image on real photos."""

import pytest
from launch import expect_close, photo, run_to_codes
from pytest import importorskip

FLOAT_BOUND = 0.25
METHODS = {"bilinear": "INTER_LINEAR", "bicubic": "INTER_CUBIC"}
BORDER = (224, 64, 16)


def listed(numbers):
    return "<" + ",".join(map(repr, importorskip("numpy").ravel(numbers).tolist())) + ">"


def expect_opencvs(got, warp, picture):
    """OpenCV 4 rounds positions to 1/32 pixel, which moves a sample by a share of the contrast
    around it."""
    np = importorskip("numpy")
    want = warp(picture.astype(np.float32)).clip(0, 255)
    error = np.abs(got.reshape(want.shape) - want)
    assert error.max() < 255 / 32 * 1.5 and error.mean() < 0.15, (error.max(), error.mean())


@pytest.mark.parametrize("method", [*METHODS, "nearest"])
def test_positions_that_opencv_holds_exactly(backend, method):
    np, cv2 = importorskip("numpy"), importorskip("cv2")
    picture = photo("chelsea.png")
    back = np.array([[30, 10, -901], [-14, 36, 1505]]) / 32  # odd, so never half way
    flags = getattr(cv2, METHODS.get(method, "INTER_NEAREST")) | cv2.WARP_INVERSE_MAP
    want = cv2.warpAffine(picture.astype(np.float32), back, (400, 330), None, flags, 0, BORDER)
    line = (
        f"fusedwarp matrices={listed(cv2.invertAffineTransform(back))} method={method}"
        " width=400 height=330 border-color=0xffe04010"
    )
    expect_close(run_to_codes(backend, picture, line), want.clip(0, 255), FLOAT_BOUND)


def test_an_angle_is_a_rotation_matrix(backend):
    cv2, picture = importorskip("cv2"), photo("coffee.png")
    matrix = cv2.getRotationMatrix2D((299.5, 199.5), -12.5, 1)
    got = run_to_codes(backend, picture, "fusedwarp angle=12.5")
    expect_opencvs(got, lambda source: cv2.warpAffine(source, matrix, (600, 400)), picture)


def test_quads_and_matrices_are_warp_perspective(backend):
    np, cv2, picture = importorskip("numpy"), importorskip("cv2"), photo("rocket.jpg")
    quad = np.float32([[120, 40], [560, -20], [660, 400], [30, 380]])
    corners = np.float32([[0, 0], [420, 0], [420, 297], [0, 297]])
    matrix = cv2.getPerspectiveTransform(quad - 0.5, corners - 0.5)
    for setting in f"quads={listed(quad)}", f"matrices={listed(matrix)}":
        got = run_to_codes(backend, picture, f"fusedwarp {setting} width=420 height=297")
        expect_opencvs(got, lambda source: cv2.warpPerspective(source, matrix, (420, 297)), picture)
    exact = importorskip("skimage.transform").warp(
        picture.astype(float), np.linalg.inv(matrix), output_shape=(297, 420), order=1, clip=False
    )
    expect_close(got, exact, FLOAT_BOUND)


def camera(fx, fy, cx, cy):
    return importorskip("numpy").array([[fx, 0, cx], [0, fy, cy], [0, 0, 1.0]])


def expect_remapped(got, picture, columns, rows):
    """At OpenCV's own positions, before it rounds them."""
    np, ndimage = importorskip("numpy"), importorskip("scipy.ndimage")
    planes = [
        ndimage.map_coordinates(plane, [rows, columns], order=1, mode="grid-constant")
        for plane in picture.astype(float).transpose(2, 0, 1)
    ]
    expect_close(got, np.dstack(planes), FLOAT_BOUND)


@pytest.mark.parametrize("count", [5, 8])
def test_a_pinhole_is_undistort(backend, count):
    np, cv2, picture = importorskip("numpy"), importorskip("cv2"), photo("coffee.png")
    old = camera(450, 455, 305.2, 196.7)
    distortion = np.array([-0.31, 0.11, 0.002, -0.003, -0.02, 0.05, 0.01, -0.004][:count])
    new = old if count == 5 else cv2.getOptimalNewCameraMatrix(old, distortion, (600, 400), 1)[0]
    line = f"fusedwarp camera-matrix=<450,455,305.2,196.7> distortion={listed(distortion)}"
    line += f" new-camera-matrix={listed(new)}" * (new is not old)
    got = run_to_codes(backend, picture, line)
    expect_opencvs(got, lambda source: cv2.undistort(source, old, distortion, None, new), picture)
    maps = cv2.initUndistortRectifyMap(old, distortion, None, new, (600, 400), cv2.CV_32FC1)
    expect_remapped(got, picture, *maps)


def test_a_fisheye_is_opencvs(backend):
    np, cv2, picture = importorskip("numpy"), importorskip("cv2"), photo("rocket.jpg")
    old, new = camera(210, 208, 322.5, 210.1), camera(120, 120, 250, 180)
    distortion = np.array([-0.04, 0.012, -0.006, 0.001])
    line = (
        f"fusedwarp lens=fisheye camera-matrix={listed(old)} distortion={listed(distortion)}"
        f" new-camera-matrix={listed(new)} width=500 height=360"
    )
    got = run_to_codes(backend, picture, line)
    expect_opencvs(
        got,
        lambda source: cv2.fisheye.undistortImage(source, old, distortion, None, new, (500, 360)),
        picture,
    )
    maps = cv2.fisheye.initUndistortRectifyMap(
        old, distortion, np.eye(3), new, (500, 360), cv2.CV_32FC1
    )
    expect_remapped(got, picture, *maps)


def test_antialiasing_a_whole_ratio_is_an_area_resize(backend):
    cv2, picture = importorskip("cv2"), photo("coffee.png")
    line = "fusedwarp quads=<0,0,600,0,600,400,0,400> width=150 height=100 antialias=true"
    want = cv2.resize(picture.astype("float32"), (150, 100), interpolation=cv2.INTER_AREA)
    expect_close(run_to_codes(backend, picture, line), want, FLOAT_BOUND)
