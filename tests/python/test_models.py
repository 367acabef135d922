"""Presets beside transformers and timm, and the example that uses real models. Those that download
run only with FUSED_TEST_HUB set."""

from pathlib import Path

import media
import numpy as np
import pytest
from gstfused import Reader, Transform, preset
from pytest import importorskip

# In codes: half a code for each of the libraries' two passes, the first through the second's gain.
BOUNDS = {"bilinear": 1.01, "bicubic": 1.2, "lanczos": 1.35}


def photos():
    """Landscape, portrait and of odd sizes, with each remainder of a centre crop."""
    coffee, cat, rocket = (
        media.open_picture(media.photo_path(name))
        for name in ("coffee.png", "chelsea.png", "rocket.jpg")
    )
    return [
        coffee,
        cat,
        rocket.crop((170, 0, 471, 427)),
        cat.crop((60, 3, 393, 294)),
        coffee.resize((1920, 1080)),
        cat.crop((130, 20, 327, 299)),
    ]


def expect_equal(model, theirs, backend="cpu"):
    """Returns both sides' tensors. The libraries also clamp an overshoot between their passes, so
    the bound is for every sample only where the contrast is too low for that."""
    chain = preset(model)
    transform = Transform(chain, backend)
    black, white = (transform(np.full((300, 300, 3), v, np.uint8)).numpy() for v in (0, 255))
    code = (white - black).max((2, 3), keepdims=True) / 255
    bound = next((bound for method, bound in BOUNDS.items() if f"={method}" in chain), 0.01)
    pairs = []
    for photo in photos():
        pale = photo.point(lambda value: 64 + value // 2)
        media.expect_close(transform(pale).numpy() / code, theirs(pale).numpy() / code, bound)
        ours, want = transform(photo).numpy(), theirs(photo).numpy()
        assert ours.dtype == np.float32 and (np.abs(ours - want) / code > bound).mean() < 0.002
        pairs.append((ours, want))
    return pairs


def by_processor(processor):
    def process(photo):
        is_video = "Video" in type(processor).__name__
        values = processor([photo] if is_video else photo, return_tensors="pt")["pixel_values"]
        return values[0] if is_video else values

    return process


SQUARE = {"height": 160, "width": 160}


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *((name, {}) for name in ["ViT", "CLIP", "Siglip", "Bit", "ConvNext", "RTDetr"]),
        *((name, {}) for name in ["MobileViT", "VideoMAE", "Detr", "Yolos"]),
        ("ViT", {"resample": 0, "size": 256, "do_rescale": False, "do_normalize": False}),
        ("ViT", {"do_center_crop": True, "crop_size": {"height": 101, "width": 221}}),
        ("ViT", {"do_resize": False, "rescale_factor": 1 / 127.5}),
        ("CLIP", {"do_center_crop": False, "size": {"shortest_edge": 99}}),
        ("ConvNext", {"size": {"shortest_edge": 200}, "crop_pct": 0.9}),
        ("MobileViT", {"size": {"shortest_edge": 288}, "do_normalize": True}),
        ("Detr", {"size": SQUARE, "pad_size": {"height": 170, "width": 200}}),
        ("Yolos", {"size": SQUARE}),
        ("CLIP", {"size": {"shortest_edge": 100}, "crop_size": {"height": 121, "width": 90}}),
    ],
    ids=str,
)
def test_equals_a_processor(name, settings):
    processor = getattr(importorskip("transformers"), f"{name}ImageProcessor")(**settings)
    processor.save_pretrained("model")
    expect_equal("model", by_processor(processor))


@pytest.mark.parametrize("name", ["Detr", "Yolos"])
def test_a_capped_size_is_the_librarys_for_any_shape(name):
    """Its truncation of a product in float falls either side of the cap."""
    size = {"shortest_edge": 80, "longest_edge": 133}
    processor = getattr(importorskip("transformers"), f"{name}ImageProcessor")(size=size)
    processor.save_pretrained("model")
    transform, process = Transform(preset("model"), "cpu"), by_processor(processor)
    shapes = np.random.default_rng(1).integers(40, 300, (150, 2)).tolist()
    for shape in [*shapes, (60, 134), (134, 60), (80, 80)]:
        picture = importorskip("PIL.Image").new("RGB", shape)
        assert transform(picture).shape == process(picture).shape, shape


def test_model_types_name_the_librarys_classes():
    importorskip("transformers")
    from gstfused._transformers import MODEL_TYPES
    from transformers.models.auto.image_processing_auto import IMAGE_PROCESSOR_MAPPING_NAMES

    for name, model_types in MODEL_TYPES.items():
        for model_type in model_types:
            assert f"'{name}ImageProcessor'" in str(IMAGE_PROCESSOR_MAPPING_NAMES[model_type])


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"crop_mode": "squash", "input_size": [3, 100, 141], "crop_pct": 0.9},
        {"interpolation": "bilinear", "crop_pct": 1.0},
        {"interpolation": "lanczos", "crop_pct": 1.15},
    ],
    ids=str,
)
def test_equals_timms_transform(settings):
    timm = importorskip("timm")
    model = timm.create_model("resnet18", pretrained_cfg_overlay=settings)
    timm.models._hub.save_config_for_hf(model, Path("config.json"))
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    expect_equal(".", lambda photo: transform(photo)[None])


def load(name):
    """The library's preprocessing, and the model as a function from a tensor to its scores."""
    if name.startswith("timm/"):
        timm = importorskip("timm")
        model = timm.create_model(f"hf-hub:{name}", pretrained=True).eval()
        transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
        return lambda photo: transform(photo)[None], model
    transformers = importorskip("transformers")
    process = by_processor(transformers.AutoImageProcessor.from_pretrained(name))
    if "dinov2" in name:
        model = transformers.AutoModel.from_pretrained(name)
        return process, lambda tensor: model(tensor).pooler_output
    model = transformers.AutoModelForImageClassification.from_pretrained(name)
    return process, lambda tensor: model(tensor).logits


@pytest.mark.parametrize(
    "name",
    [
        "google/vit-base-patch16-224",
        "facebook/dinov2-small",
        "microsoft/resnet-50",
        "timm/resnet18.a1_in1k",
    ],
)
def test_a_real_model_says_the_same(backend, name):
    media.require_hub()
    torch = importorskip("torch")
    process, model = load(name)
    pairs = expect_equal(name, process, backend)
    photos()[0].save("photo.png")
    media.expect_close(next(Reader("photo.png", preset(name), backend)).numpy(), pairs[0][0], 1e-3)
    with torch.inference_mode():
        ours, theirs = (model(torch.from_numpy(np.concatenate(side))) for side in zip(*pairs))
    assert torch.cosine_similarity(ours, theirs).min() > 0.999
    assert "dinov2" in name or ours.argmax(1).tolist() == theirs.argmax(1).tolist()


def test_detr_finds_the_same_boxes(backend):
    media.require_hub()
    torch, transformers = importorskip("torch"), importorskip("transformers")
    name = "facebook/detr-resnet-50"
    model = transformers.AutoModelForObjectDetection.from_pretrained(name)
    process = by_processor(transformers.AutoImageProcessor.from_pretrained(name))
    for pair in expect_equal(name, process, backend)[:3]:
        with torch.inference_mode():
            ours, theirs = (model(torch.from_numpy(tensor)) for tensor in pair)
        scores, kinds = theirs.logits.softmax(2)[..., :-1].max(2)
        sure = scores > 0.9
        assert ours.logits[..., :-1].argmax(2)[sure].tolist() == kinds[sure].tolist()
        assert torch.allclose(ours.pred_boxes[sure], theirs.pred_boxes[sure], atol=0.01)


def test_the_example_finds_and_names_a_cat_and_a_cup():
    media.require_hub()
    importorskip("transformers")
    example = media.EXAMPLES / "detect.py"
    assert len(example.read_text().splitlines()) < 40
    printed = media.run(
        media.PYTHON, example, *map(media.photo_path, ["chelsea.png", "coffee.png"])
    )
    found = {tuple(line.split(": ")[:2]): line for line in printed.splitlines()}
    assert " cat " in found["0", "cat"].partition(": cat:")[2] + " "
    assert "espresso" in found["1", "cup"]
    for source, name in enumerate(["chelsea.png", "coffee.png"]):
        drawn, photo = (
            media.open_picture(f"source-{source}.png"),
            media.open_picture(media.photo_path(name)),
        )
        assert 0.002 < (np.asarray(drawn) != np.asarray(photo)).any(2).mean() < 0.2
