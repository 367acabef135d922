#!/bin/sh
# Decodes, cuts the middle out as an upright 360x640 video, and encodes it. With NVDEC and NVENC
# no frame leaves the GPU.
set -eu
: "${2:?usage: $0 VIDEO OUTPUT.mp4}"

for encoder in nvh264enc x264enc openh264enc; do
  gst-inspect-1.0 --exists "$encoder" && break
done
exec gst-launch-1.0 -q filesrc location="$1" ! decodebin \
  ! fusedcropresize width=360 height=640 fit=cover ! fusedconvert \
  ! "$encoder" ! h264parse ! mp4mux ! filesink location="$2"
