"""What transformers' image processors do with their configurations."""

import re

from ._configuration import (
    CLASS_KEYS,
    Configuration,
    as_channels,
    as_flag,
    as_number,
    as_positive,
    as_side,
)
from ._native import Error
from ._recipe import Recipe, Size

IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
CLIP = {
    "size": 224,
    "resample": 3,
    "do_center_crop": True,
    "crop_size": 224,
    "image_mean": [0.48145466, 0.4578275, 0.40821073],
    "image_std": [0.26862954, 0.26130258, 0.27577711],
}
DETR = {**IMAGENET, "size": 800, "max_size": 1333, "do_pad": True}

COMMON_DEFAULTS: Configuration = {
    "do_resize": True,
    "size": None,
    "default_to_square": False,
    "resample": 2,
    "do_center_crop": False,
    "crop_size": None,
    "do_rescale": True,
    "rescale_factor": 1 / 255,
    "do_normalize": True,
    "image_mean": [0.5],
    "image_std": [0.5],
    "do_pad": False,
    "pad_size": None,
    "data_format": "channels_first",
}
CLASS_DEFAULTS: dict[str, Configuration] = {
    "ViT": {"size": 224, "default_to_square": True},
    "CLIP": CLIP,
    "Siglip": {"size": [224, 224], "resample": 3},
    "Bit": CLIP,
    "ConvNext": {"size": 384, "resample": 3, "crop_pct": 0.875},
    "Detr": DETR,
    "RTDetr": {**IMAGENET, "size": [640, 640], "do_normalize": False},
    "Yolos": DETR,
    "MobileViT": {
        "size": 224,
        "resample": 3,
        "do_center_crop": True,
        "crop_size": 256,
        "do_flip_channel_order": True,
    },
    "VideoMAE": {"size": 224, "do_center_crop": True, "crop_size": 224},
}
MODEL_TYPES = {
    "ViT": ["vit", "vit_mae", "vit_msn", "swin", "swinv2"],
    "CLIP": ["clip"],
    "Siglip": ["siglip"],
    "Bit": ["bit", "dinov2"],
    "ConvNext": ["convnext", "convnextv2", "resnet", "regnet"],
    "Detr": ["detr"],
    "RTDetr": ["rt_detr"],
    "Yolos": ["yolos"],
    "MobileViT": ["mobilevit", "mobilevitv2"],
    "VideoMAE": ["videomae", "timesformer"],
}
OLDER_KEYS = {"pad_and_return_pixel_mask": "do_pad", "do_flip_channels": "do_flip_channel_order"}
# Of labels, of the library's own workings, or of input that is not RGB.
HARMLESS_KEYS = re.compile(
    r"_.*|model_type|processor_class|transformers_version|format|do_convert_(rgb|annotations)"
    r"|(do_)?reduce_labels|device|return_tensors|disable_grouping|input_data_format"
)
# By Pillow's numbers.
METHODS = {0: "nearest-neighbour", 1: "lanczos", 2: "bilinear", 3: "bicubic"}
# From this size on ConvNeXt stretches instead of cropping.
CONVNEXT_STRETCH = 384
YOLOS_MULTIPLE = 16


def _find_class(values: Configuration) -> str:
    named = next((values[key] for key in CLASS_KEYS if values.get(key)), None)
    for name in CLASS_DEFAULTS:
        if named is None and values.get("model_type") in MODEL_TYPES[name]:
            return name
        if re.fullmatch(f"{name}(ImageProcessor(Fast|Pil)?|FeatureExtractor)", str(named)):
            return name
    if named is None and values.get("model_type") is None:
        raise Error("it names no image processor, and no config.json beside it has a model_type")
    unknown = f"the class {named!r}" if named else f"the model type {values['model_type']!r}"
    raise Error(f"{unknown} is not known; these processors are: {', '.join(CLASS_DEFAULTS)}")


def _complete(name: str, given: Configuration) -> Configuration:
    values = COMMON_DEFAULTS | CLASS_DEFAULTS[name]
    for key, value in given.items():
        new_key = OLDER_KEYS.get(key, key)
        if value is None or (new_key != key and given.get(new_key) is not None):
            continue
        is_switched_off = key.startswith("do_") and value is False
        if new_key in values:
            values[new_key] = value
        elif not (key in CLASS_KEYS or HARMLESS_KEYS.fullmatch(key) or is_switched_off):
            raise Error(f"the key {key!r} is not known for {name}, and may change pixels")
    return values


def _read_size(value: object, key: str, is_square: bool = True) -> Size | int:
    """One number is the shorter side."""
    if isinstance(value, list) and len(value) == 2:
        value = {"height": value[0], "width": value[1]}
    if not isinstance(value, dict):
        side = as_side(value, key)
        return (side, side) if is_square else side
    sides = {
        name: as_side(side, f"{key}.{name}") for name, side in value.items() if side is not None
    }
    if sides.keys() == {"width", "height"}:
        return sides["width"], sides["height"]
    if sides.keys() == {"shortest_edge"}:
        return sides["shortest_edge"]
    raise Error(
        f"{key} has {' and '.join(sides) or 'no side'}, but fusedcropresize can only be given"
        " a width and a height, or a shortest_edge with or without a longest_edge"
    )


def _read_fixed_size(values: Configuration, key: str) -> Size:
    size = _read_size(values[key], key)
    if isinstance(size, int):
        raise Error(f"{key} must have a width and a height")
    return size


def _resize(name: str, values: Configuration, recipe: Recipe) -> None:
    size = values["size"]
    if "max_size" in values and not isinstance(size, dict | list):
        size = {"shortest_edge": size, "longest_edge": values["max_size"]}
    if isinstance(size, dict) and size.get("shortest_edge") and size.get("longest_edge"):
        recipe.longest = as_side(size["longest_edge"], "size.longest_edge")
        recipe.multiple = YOLOS_MULTIPLE if name == "Yolos" else 1
        size = size | {"longest_edge": None}
    recipe.size = _read_size(
        size, "size", as_flag(values["default_to_square"], "default_to_square")
    )
    if values["resample"] not in list(METHODS):
        raise Error(f"resample is {values['resample']!r}; only Pillow's 0 to 3 have a method here")
    recipe.method = METHODS[values["resample"]]
    if name != "ConvNext":
        return
    side = recipe.size
    if not isinstance(side, int) or recipe.longest or values["do_center_crop"]:
        raise Error("ConvNext takes a size with a shortest_edge alone, and no do_center_crop")
    if side < CONVNEXT_STRETCH:
        wider = int(side / as_positive(values["crop_pct"], "crop_pct"))
        recipe.size, recipe.crop = as_side(wider, "size over crop_pct"), (side, side)
    else:
        recipe.size = (side, side)


def read_recipe(given: Configuration) -> Recipe:
    name = _find_class(given)
    values = _complete(name, given)
    does = {key: as_flag(value, key) for key, value in values.items() if key.startswith("do_")}
    if values["data_format"] != "channels_first":
        raise Error(f"data_format is {values['data_format']!r}, and not 'channels_first'")
    recipe = Recipe(rounds_crop_down=True)
    if does["do_resize"]:
        _resize(name, values, recipe)
    if does["do_center_crop"]:
        recipe.crop = _read_fixed_size(values, "crop_size")
    factor = as_positive(values["rescale_factor"], "rescale_factor") if does["do_rescale"] else 1
    recipe.scale = 255 * factor
    if does["do_normalize"] and name != "MobileViT":  # which ignores that key
        recipe.mean = as_channels(values["image_mean"], "image_mean", as_number)
        recipe.std = as_channels(values["image_std"], "image_std", as_positive)
    if does.get("do_flip_channel_order"):
        recipe.channels = "bgr"
    if does["do_pad"] and values["pad_size"]:
        recipe.pad_to = _read_fixed_size(values, "pad_size")
    return recipe
