"""The examples that flatten, straighten, align and tile."""

from pathlib import Path

import media
from media import EXAMPLES, expect_close, open_picture, run
from pytest import importorskip

ARCFACE = [
    (38.2946, 51.6963),
    (73.5318, 51.5014),
    (56.0252, 71.7366),
    (41.5493, 92.3655),
    (70.7299, 92.2041),
]


def listed(numbers):
    return ",".join(map(str, importorskip("numpy").ravel(numbers)))


def save(picture):
    importorskip("PIL.Image").fromarray(picture).save("in.png")
    return "in.png"


def test_a_page_comes_out_as_it_was_printed():
    np, cv2 = importorskip("numpy"), importorskip("cv2")
    page = np.asarray(open_picture(media.photo_path("page.png")).resize((840, 1188), 3))
    quad = np.float32([[310, 60], [1120, 140], [1230, 1330], [90, 1250]])
    corners = np.float32([[0, 0], [840, 0], [840, 1188], [0, 1188]])
    matrix = cv2.getPerspectiveTransform(corners - 0.5, quad - 0.5)
    photo = cv2.warpPerspective(page, matrix, (1300, 1400), flags=cv2.INTER_CUBIC)
    run(EXAMPLES / "flatten-document.sh", save(photo), "out.png", listed(quad))
    expect_close(np.asarray(open_picture("out.png"))[3:-3, 3:-3], page[3:-3, 3:-3], 8)


def test_a_fisheyes_lines_come_out_straight():
    np, cv2 = importorskip("numpy"), importorskip("cv2")
    camera, distortion = np.array([[200, 0, 320], [0, 200, 240], [0, 0, 1.0]]), [-0.03, 0.004, 0, 0]
    pixels = np.dstack(np.meshgrid(np.arange(640.0), np.arange(480.0)))
    plane = cv2.fisheye.undistortPoints(pixels, camera, np.array(distortion, float))
    stripe = 255 * np.exp(-(((plane[..., 1] - 0.8) / 0.04) ** 2))
    photo = np.dstack([stripe.round().astype(np.uint8)] * 3)
    assert np.ptp(photo[:, 170:470, 0].argmax(0)) > 20
    arguments = "200,200,320,240", listed(distortion), "150,150,320,240"
    run(EXAMPLES / "straighten-fisheye.sh", save(photo), "out.png", *arguments)
    line = np.asarray(open_picture("out.png"), float)[..., 0]
    expect_close(np.arange(480) @ line / line.sum(0), np.full(640, 240 + 0.8 * 150), 0.2)


def test_four_k_in_tiles():
    np = importorskip("numpy")
    frame = np.full((2160, 3840), 16)
    frame[2000:2010, 3700:3712] = frame[520:530, 600:612] = 235
    media.write_clip("in.mkv", [frame])
    run(EXAMPLES / "tiles.sh", "in.mkv", "out.raw")
    slots = np.fromfile("out.raw", np.uint8).reshape(33, 3, 640, 640)[:, 0]
    corners = [(x, y) for y in (0, 512, 1024, 1520) for x in (*range(0, 3073, 512), 3200)]
    for slot, (x, y) in zip(slots, corners):
        assert np.array_equal(slot, (frame[y : y + 640, x : x + 640] > 16) * 255)
    assert (slots[32, :140] == 114).all() and slots[32, 140 + 2005 // 6, 3706 // 6] > 128


def test_faces_are_aligned_as_by_insightface():
    """Its norm_crop() is scikit-image's similarity and OpenCV's warpAffine."""
    np, cv2 = importorskip("numpy"), importorskip("cv2")
    photo = media.photo_path("astronaut.png")
    face = np.array([[204, 101], [247, 104], [225, 126], [202, 142], [243, 146]], float)
    faces = [face, face[:, ::-1] * (-1.7, 1.7) + (260, -150), np.zeros((5, 2))]
    printed = run(media.built("align-faces"), photo, *(listed(each + 0.5) for each in faces))
    assert len(printed.splitlines()) == 2 and not Path("face-2.ppm").exists()
    for number, points in enumerate(faces[:2]):
        similarity = importorskip("skimage.transform").SimilarityTransform()
        similarity.estimate(points, np.array(ARCFACE))
        want = cv2.warpAffine(np.asarray(open_picture(photo)), similarity.params[:2], (112, 112))
        error = np.abs(np.asarray(open_picture(f"face-{number}.ppm"), float) - want)
        assert error.max() <= 6 and error.mean() < 0.2


def test_align_faces_takes_a_video_and_names_bad_input():
    program, face = media.built("align-faces"), "30,50,70,50,50,70,35,90,65,90"
    media.write_clip("in.mkv", [media.frame_with_box(0, 0, 200, 200)] * 30)
    assert len(run(program, "in.mkv", *[face] * 20).splitlines()) == 20
    assert run(program, "in.mkv", "0,0,0,0,0,0,0,0,0,0") == ""
    for arguments, status in (["missing.png", face], 1), (["in.mkv", "1,2,3"], 2), ([], 2):
        done = media.attempt(program, *arguments)
        assert done.returncode == status and done.stderr
