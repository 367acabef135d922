"""A model's preprocessing as plain values, and those as launch text."""

import math
from dataclasses import dataclass, field

from ._native import Error

Size = tuple[int, int]  # width and height


@dataclass
class Recipe:
    """The steps are in this order."""

    size: Size | int | None = None  # stretched to that, or with that as its shorter side
    longest: int | None = None  # a cap on the side that follows from the shorter
    multiple: int = 1  # that such sides are then shrunk to
    method: str = "bilinear"
    crop: Size | None = None
    rounds_crop_down: bool = False  # where half the excess is no whole number; else to even
    scale: float = 1
    mean: list[float] = field(default_factory=list)
    std: list[float] = field(default_factory=list)
    channels: str = "rgb"
    pad_to: Size | None = None


def _center(size: Size) -> str:
    return f"fusedcropresize fit=center width={size[0]} height={size[1]}"


def _resize(recipe: Recipe) -> str:
    if isinstance(recipe.size, tuple):
        words = [f"width={recipe.size[0]} height={recipe.size[1]}"]
    else:
        words = [f"short-side={recipe.size}"]
    if recipe.longest:
        words.append(f"long-side={recipe.longest}")
    if recipe.multiple > 1:
        words.append(f"size-multiple={recipe.multiple} size-rounding=shrink")
    return " ".join(["fusedcropresize", *words, f"method={recipe.method}"])


def _convert(recipe: Recipe) -> str:
    words = ["fusedconvert layout=nchw"]
    if recipe.channels != "rgb":
        words.append(f"channels={recipe.channels}")
    if not math.isclose(recipe.scale, 1):
        words.append(f"scale={recipe.scale:.12g}")
    for name, values in ("mean", recipe.mean), ("std", recipe.std):
        if values:
            words.append(f"{name}=<{','.join(f'{value:.12g}' for value in values)}>")
    return " ".join(words)


def _pad(recipe: Recipe, room: Size) -> str:
    size = recipe.crop or (None if recipe.longest else recipe.size) or 1
    width, height = (size, size) if isinstance(size, int) else size
    if width > room[0] or height > room[1]:
        raise Error(f"its picture of {width}x{height} cannot be padded to {room[0]}x{room[1]}")
    return f"{_center(room)} align=top-left"


def launch_text(recipe: Recipe) -> str:
    steps = [_resize(recipe)] if recipe.size else []
    if recipe.crop and recipe.crop != recipe.size:
        steps.append(_center(recipe.crop) + " align=center-floor" * recipe.rounds_crop_down)
    steps.append(_convert(recipe))
    if recipe.pad_to:
        steps.append(_pad(recipe, recipe.pad_to))
    return " ! ".join(steps)
