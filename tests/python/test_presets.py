"""gstfused.preset() on configurations as people save them. test_models.py has the libraries."""

import json
import subprocess
from pathlib import Path

import media
import numpy as np
import pytest
from clips import noise, refused
from gstfused import Transform, preset
from pytest import importorskip

BIT = {
    "image_processor_type": "BitImageProcessor",
    "size": {"shortest_edge": 64},
    "crop_size": {"height": 48, "width": 56},
    "resample": 2,
    "image_mean": [0.1, 0.2, 0.3],
    "image_std": [0.5, 0.25, 1],
}
VIT = {"image_processor_type": "ViTImageProcessor", "size": {"height": 20, "width": 30}}


def save(values, name="preprocessor_config.json", folder="model"):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, name).write_text(json.dumps(values, indent=2))
    return folder


@pytest.mark.parametrize("extra", range(4))
def test_transformers_crops_from_half_the_excess_rounded_down(backend, extra):
    """With a shorter side of 64 nothing is resized."""
    transform = Transform(preset(save(BIT)), backend)
    for height, width in (64, 70 + extra), (70 + extra, 64):
        picture = noise(height, width, 3)
        top, left = (height - 48) // 2, (width - 56) // 2
        want = (picture[top : top + 48, left : left + 56] / 255 - BIT["image_mean"]) / BIT[
            "image_std"
        ]
        batch = transform(picture)
        media.expect_close(batch.numpy()[0].transpose(1, 2, 0), want, 1e-5)
        assert batch.slots[0].to_source([0, 0]).tolist() == [left, top]


def test_1080p_starts_at_column_115():
    values = BIT | {"size": 256, "crop_size": 224}
    (slot,) = Transform(preset(save(values)), "cpu")(np.zeros((1080, 1920, 3), np.uint8)).slots
    assert slot.to_source([0, 0]).tolist() == pytest.approx([115 * 1920 / 455, 16 * 1080 / 256])


def test_a_long_picture_is_cropped_as_exactly():
    (slot,) = Transform(preset(save(BIT)), "cpu")(noise(64, 2059, 3)).slots
    assert slot.to_source([0, 0]).tolist() == [1001, 8]


@pytest.mark.parametrize(("name", "size"), [("Detr", (1333, 750)), ("Yolos", (1328, 736))])
def test_detectors_cap_the_longer_side(name, size):
    values = {"feature_extractor_type": f"{name}FeatureExtractor", "size": 800, "max_size": 1333}
    batch = Transform(preset(save(values), pad_to=(1344, 768)), "cpu")(noise(720, 1280, 3))
    (slot,) = batch.slots
    assert batch.shape == (1, 3, 768, 1344) and slot.picture == (0, 0, *size)
    assert slot.to_source(slot.picture).tolist() == pytest.approx([0, 0, 1280, 720])


def test_a_preset_can_follow_boxes():
    chain = preset(save(BIT | {"size": 256, "crop_size": 224}))
    cut = Transform(f"fusedcropresize roi-type=* width=256 height=256 ! {chain}", "cpu")
    batch = cut(noise(300, 300, 3), [[10, 20, 266, 276]] * 256)
    assert batch.shape == (256, 3, 224, 224)
    assert batch.slots[-1].to_source([0, 0]).tolist() == [26, 36]


def test_pads_with_zeros_after_normalising(backend):
    picture = noise(50, 70, 3)
    resized = importorskip("PIL.Image").fromarray(picture).resize((30, 20), 2)
    want = np.zeros((24, 36, 3))
    want[:20, :30] = np.asarray(resized) / 127.5 - 1
    batch = Transform(preset(save(VIT), pad_to=(36, 24)), backend)(picture)
    media.expect_close(batch.numpy()[0].transpose(1, 2, 0), want, 2.02 / 255)
    assert batch.slots[0].picture == (0, 0, 30, 20) and not batch.numpy()[..., 30:].any()
    padded = VIT | {"do_pad": True, "pad_size": {"width": 36, "height": 24}}
    assert preset(save(padded, folder="padded")) == preset("model", (36, 24))


def test_however_the_file_was_saved():
    want, text = preset(save(BIT)), json.dumps(BIT, indent=2)
    path = Path("a model's 文件 #1.json")
    for encoding in "utf-8-sig", "utf-16":
        path.write_bytes(text.replace("\n", "\r\n").encode(encoding))
        assert preset(path) == preset(str(path)) == want
    assert preset(Path("model")) == preset("model/preprocessor_config.json") == want
    assert preset(save({"image_processor": BIT}, "processor_config.json", "nested")) == want


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            {"feature_extractor_type": "CLIPFeatureExtractor", "size": 40, "crop_size": 32},
            {
                "image_processor_type": "CLIPImageProcessorFast",
                "size": {"shortest_edge": 40, "longest_edge": None},
                "crop_size": {"height": 32.0, "width": 32},
                "do_convert_rgb": None,
            },
        ),
        (
            {"feature_extractor_type": "MobileViTFeatureExtractor", "do_flip_channels": False},
            {"image_processor_type": "MobileViTImageProcessor", "do_flip_channel_order": False},
        ),
        ({"size": 20}, VIT | {"size": {"height": 20, "width": 20}}),
        ({"size": [20, 30]}, VIT),
    ],
)
def test_older_keys(old, new):
    save({"model_type": "vit"}, "config.json", save(old, folder="old"))
    want = preset(save(new))
    assert [preset(f"old/{name}") for name in ("", "config.json", "preprocessor_config.json")] == [
        want
    ] * 3


def test_timms_older_files_have_everything_at_the_top():
    values = {"input_size": [3, 64, 64], "crop_pct": 0.9, "mean": [0.5] * 3, "std": [0.5] * 3}
    new = save({"architecture": "a", "pretrained_cfg": values}, "config.json", "new")
    assert preset(save(values, "config.json")) == preset(new) and "short-side=71" in preset(new)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"image_processor_type": "GLPNImageProcessor"}, "'GLPNImageProcessor' is not known"),
        ({"image_processor_type": None}, "names no image processor"),
        ({"size_divisor": 32}, "'size_divisor' is not known"),
        ({"do_align_long_axis": True}, "'do_align_long_axis' is not known"),
        ({"size": {"longest_edge": 1333}}, "longest_edge"),
        ({"size": {"shortest_edge": 8, "longest_edge": "9 ! x"}}, "longest_edge must be a number"),
        ({"size": {"max_height": 8, "max_width": 8}}, "max_height"),
        ({"size": "224 ! filesink location=x"}, "size must be a number"),
        ({"size": 0}, "from 1 to 16384"),
        ({"size": 10**400}, "size must be a number"),
        ({"crop_size": {"shortest_edge": 9}}, "crop_size must have a width"),
        ({"resample": 5}, "resample is 5"),
        ({"resample": [2]}, "resample is"),
        ({"image_mean": ["0> ! fakesink"]}, "image_mean must be a number"),
        ({"image_mean": [0, 1]}, "1 or 3 values"),
        ({"image_std": [1, 0, 1]}, "image_std must be above 0"),
        ({"rescale_factor": float("nan")}, "rescale_factor must be a number"),
        ({"do_resize": "false"}, "true or false"),
        ({"data_format": "channels_last"}, "data_format"),
        ({"pretrained_cfg": {"crop_mode": "border"}}, "crop_mode is 'border'"),
        ({"pretrained_cfg": {"input_size": [1, 28, 28]}}, "input_size"),
        ({"pretrained_cfg": {"interpolation": "hamming"}}, "hamming"),
    ],
)
def test_what_cannot_be_matched_is_refused_by_name(change, reason):
    with refused(f"^model/a.json: .*{reason}"):
        preset(f"{save(BIT | change, 'a.json')}/a.json")


def test_bad_files_are_named():
    Path("empty").mkdir()
    Path("text.json").write_text("{\n'size': 224}")
    Path("list.json").write_text("[]")
    with open("model.safetensors", "wb") as weights:
        weights.truncate(1 << 30)
    for model, reason in [
        ("empty", "no preprocessor_config.json"),
        ("text.json", "not JSON: .*line 2"),
        ("list.json", "not a JSON object"),
        ("model.safetensors", "over 16 MiB"),
        ("missing.json", "no such file"),
        ("./missing/folder", "no such file"),
        ("", "no such file"),
    ]:
        with refused(f"^{model}: .*{reason}"):
            preset(model)
    for room, reason in (
        ((8, 99), "30x20 cannot be padded to 8x99"),
        (640, "pad_to"),
        ("ab", "pad_to"),
    ):
        with refused(reason):
            preset(save(VIT), room)


def test_an_unknown_name_is_refused():
    done = media.attempt(
        media.PYTHON, "-m", "gstfused", "preset", "no/such-model", HF_HUB_OFFLINE="1"
    )
    assert done.returncode == 1 and done.stderr.startswith("no/such-model: there is no such file")


def test_the_command_prints_what_gst_launch_takes():
    save(BIT)
    line = (
        "gst-launch-1.0 -q videotestsrc num-buffers=1 pattern=white ! video/x-raw,format=RGB !"
        ' $("$0" -m gstfused preset model --pad-to 56x50) ! filesink location=tensor'
    )
    subprocess.run(["bash", "-c", line, media.PYTHON], check=True)
    got = np.fromfile("tensor", np.float32).reshape(3, 50, 56)
    media.expect_close(got[:, [47, 48], 0], [[1.8, 0], [3.2, 0], [0.7, 0]], 1e-4)
