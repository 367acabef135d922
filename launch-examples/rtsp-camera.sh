#!/bin/sh
# Prints the brightness and motion of a network camera, and keeps a small picture up to date.
set -eu
: "${2:?usage: $0 rtsp://CAMERA/PATH LATEST.jpg}"

exec gst-launch-1.0 -m rtspsrc location="$1" protocols=tcp latency=200 \
  ! application/x-rtp,media=video ! decodebin \
  ! fusedreduce measures=brightness+motion ! fusedcropresize width=320 \
  ! fusedconvert ! video/x-raw,format=I420,colorimetry=1:4:0:0 \
  ! jpegenc ! multifilesink location="$2"
