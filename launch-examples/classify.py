#!/usr/bin/env python3
"""Names what is in a photo, or in each frame of a clip, with a pretrained ResNet.

pip install torch torchvision safetensors huggingface_hub
"""

import argparse
import json
import sys
from pathlib import Path

import gst_torch
import torch
import torchvision

TRANSFORM = (
    "fusedcropresize short-side=256 ! fusedcropresize fit=center width=224 height=224"
    " ! fusedconvert mean=<0.485,0.456,0.406> std=<0.229,0.224,0.225>"
)
CLASSES = torchvision.models.ResNet18_Weights.IMAGENET1K_V1.meta["categories"]


def load_model(name: str) -> torch.nn.Module:
    """timm's plain ResNets have the same layers as torchvision's."""
    folder = Path(name)
    if not folder.is_dir():
        from huggingface_hub import snapshot_download

        folder = Path(snapshot_download(name, allow_patterns=["config.json", "model.safetensors"]))
    if (folder / "model.safetensors").exists():
        from safetensors.torch import load_file

        weights = load_file(folder / "model.safetensors")
    else:
        weights = torch.load(folder / "pytorch_model.bin", weights_only=True)
    architecture = json.loads((folder / "config.json").read_text())["architecture"]
    model: torch.nn.Module = torchvision.models.get_model(architecture)
    model.load_state_dict(weights)
    return model.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="a photo or a clip")
    parser.add_argument(
        "--model",
        default="timm/resnet18.a1_in1k",
        help="one of timm's ResNets on Hugging Face, or a folder with its files",
    )
    parser.add_argument("--cpu", action="store_true", help="leave the GPU alone")
    options = parser.parse_args()
    on_gpu = torch.cuda.is_available() and not options.cpu
    model = load_model(options.model).to("cuda" if on_gpu else "cpu")
    source = f"uridecodebin uri={options.file.resolve().as_uri()}"
    pipeline = f"{source} ! {TRANSFORM} backend={'cuda' if on_gpu else 'cpu'}"
    try:
        for number, batch in enumerate(gst_torch.tensors(pipeline, on_gpu)):
            with torch.inference_mode():
                score, index = model(batch)[0].softmax(0).max(0)
            print(f"{number}: {CLASSES[index]} ({score:.0%})")
    except gst_torch.GStreamerError as error:
        sys.exit(f"{options.file}: {error}")


if __name__ == "__main__":
    main()
