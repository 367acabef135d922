#!/usr/bin/env python3
"""DETR finds objects in files or cameras, and a ResNet names each from the full picture."""

import sys

import gstfused
import torch
from PIL import Image, ImageDraw
from transformers import DetrForObjectDetection, ResNetForImageClassification

DETR, RESNET = "facebook/detr-resnet-50", "microsoft/resnet-50"
device = "cuda" if torch.cuda.is_available() else "cpu"
detector = DetrForObjectDetection.from_pretrained(DETR).to(device)
namer = ResNetForImageClassification.from_pretrained(RESNET).to(device)
chain = gstfused.preset(DETR, pad_to=(1344, 1344))  # room for sources of any shape
crops = "fusedcropresize roi-type=* fit=expand outside=border width=256 height=256"
cut = gstfused.Transform(f"{crops} ! {gstfused.preset(RESNET)}", device)

with gstfused.Reader(sys.argv[1:], chain, device, keep_frames=True) as reader, torch.no_grad():
    for batch in reader:
        pixels = torch.from_dlpack(batch)
        found = detector(pixels, pixel_mask=pixels.ne(0).any(1))  # the padding is zeros
        for slot, logits, boxes in zip(batch.slots, found.logits, found.pred_boxes):
            scores, kinds = logits.softmax(1)[:, :-1].max(1)
            size = torch.tensor(slot.picture[2:] * 2)
            centres, sizes = (boxes[scores > 0.8].cpu() * size).split(2, 1)
            corners = slot.to_source(torch.hstack([centres - sizes / 2, centres + sizes / 2]))
            names = namer(torch.from_dlpack(cut(slot.frame, corners))).logits.argmax(1).tolist()
            picture = Image.fromarray(slot.frame.numpy())
            draw = ImageDraw.Draw(picture)
            for box, kind, name in zip(corners.tolist(), kinds[scores > 0.8].tolist(), names):
                label = f"{detector.config.id2label[kind]}: {namer.config.id2label[name]}"
                print(f"{slot.source}: {label} at {[round(edge) for edge in box]}")
                draw.rectangle(box, outline="lime", width=2)
                draw.text((max(box[0], 0) + 4, max(box[1], 0) + 4), label, "lime")
            picture.save(f"source-{slot.source}.png")
