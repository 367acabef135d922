/* Chains that, between them, make every kind of generated kernel. */
#pragma once

#include <glib.h>

typedef struct {
  const char *name, *line;
  const char *uses; /* a piece of the glue that must be there */
  guint launches;   /* on a GPU like the H100; 0 is any number over 1 */
} KernelKind;

/* clang-format off */
static const KernelKind kernel_kinds[] = {
  {"convert", "NV12 w=330 h=70 ! convert RGBA", "Doubled<", 1},
  {"odd-convert", "I420 w=77 h=35 left=3 top=1 centred=1 ! convert RGB", "Doubled<", 1},
  {"repack", "NV12 w=150 h=38 ! convert I420", "Read<", 1},
  {"ten-bits", "P010_10LE w=90 h=41 ! convert YUY2 matrix=0", "Doubled<", 1},
  {"subsample", "BGRx w=131 h=67 ! convert NV12", "Separable<", 1},
  {"read-fields", "NV12 w=330 h=70 fields=1 top=1 ! convert RGBA", "Fields<", 1},
  {"write-fields", "BGRx w=131 h=67 fields=1 ! convert NV12", "Fields<", 1},
  {"turn", "RGBA w=70 h=45 ! resize w=45 h=70 turn=1 ! convert BGRx", "Move<", 1},
  {"flip-chroma", "NV12 w=70 h=46 ! resize turn=2 ! convert GBR", "Move<", 1},
  {"odd-turns", "NV12 w=96 h=64 ! resize w=95 x=1 ! resize h=61 y=3 turn=4 ! resize w=61 h=90 cw=90 turn=3 ! convert RGBA", "Move<", 1},
  {"gather", "NV12 w=320 h=180 ! resize w=129 h=71 x=11.5 y=7 aa=0 ! convert RGBA", "Gathered<", 1},
  {"nearest", "UYVY w=100 h=60 ! resize w=33 h=91 method=0 turn=3", "Gathered<", 1},
  {"letterbox", "NV12 w=480 h=270 ! resize w=160 h=160 py=35 ph=90 move=1 ! convert float32_nchw_rgb ! measure", "Border<", 1},
  {"boxes", "NV12 w=400 h=300 ! resize w=24 h=40 boxes=5 move=1 method=2 ! convert float16_nhwc_bgr std=0.25 ! measure which=511", "Separable<", 1},
  {"many-boxes", "GRAY8 w=200 h=260 ! resize w=8 h=8 boxes=300 move=1 method=4", "Separable<", 1},
  {"lanczos", "RGB w=211 h=97 ! resize w=90 h=150 method=3 aa=0", "Separable<", 1},
  {"bands", "NV12 w=1920 h=1080 ! resize w=640 h=640 py=140 ph=360 move=1 ! convert float32_nchw_rgb", "Banded<", 1},
  {"deep-bands", "P010_10LE w=1920 h=1080 ! resize w=640 h=360 method=3 ! convert RGBA", "Banded<", 1},
  {"packed-bands", "v210 w=1920 h=1080 ! resize w=640 h=360 ! convert RGBA", "Banded<", 1},
  {"staged-bands", "grbg w=1920 h=1080 ! convert RGB ! resize w=640 h=360", "CodeCell<8>", 1},
  {"fine-bands", "NV12 w=640 h=360 ! filter unsharp sigma=4 ! resize w=700 aa=0 ! convert float32_nchw_rgb", "CodeCell<8>", 1},
  {"narrow-cut", "GRAY8 w=1280 h=720 ! resize w=400 h=300 ! resize w=24 h=24 boxes=200", "FixedPoint<", 2},
  {"picked-cut", "NV12 w=1920 h=1080 ! warp w=1900 h=1000 lens=1 ! measure ! convert RGBA", "FixedPoint<", 2},
  {"turned-rows", "I420 w=320 h=180 ! resize w=180 h=320 turn=1 ! convert RGBA ! resize w=100 h=150", "FOUR_ROWS", 1},
  {"packed-cut", "NV12 w=330 h=190 ! filter gaussian ! warp w=37 h=41 boxes=7 scale=2 ! convert RGBA", "Packing<1, 16, 0, 4, 20, 36>", 2},
  {"two-resizes", "I420 w=300 h=200 ! resize w=190 h=120 ! convert RGBA ! resize w=70 h=50 method=2 turn=4", "Stage<", 1},
  {"bayer", "grbg w=131 h=67 left=1 top=1 ! convert RGBA", "Demosaic<", 1},
  {"small-bayer", "grbg w=2 h=2 ! convert RGB", "Demosaic<", 1},
  {"resized-bayer", "grbg w=320 h=180 ! convert RGB ! resize w=100 h=60 turn=1", "Demosaic<", 1},
  {"v210", "v210 w=131 h=37 left=3 ! convert RGBA", "Read<", 1},
  {"resized-v210", "v210 w=322 h=90 ! resize w=100 h=40 x=7 ! convert RGBA", "Separable<", 1},
  {"big-endian", "P010_10BE w=322 h=90 ! resize w=100 h=40 ! convert RGBA", "Separable<", 1},
  {"alpha-plane", "A420 w=131 h=67 ! resize w=60 h=41 ! measure", "Separable<", 1},
  {"tone-map", "P010_10LE w=320 h=180 ! resize w=96 h=96 py=21 ph=54 ! convert RGBA tone=1", "Mapped<", 1},
  {"signed", "RGB w=45 h=31 ! convert int8_nhwc_rgb std=0.003 ! measure", "ThreadReducer<", 1},
  {"one-field", "NV12 w=130 h=70 fields=1 ! resize w=60 h=40 field=2 ! convert RGBA", "Fields<", 1},
  {"weigh-alpha", "RGBA w=130 h=70 ! resize w=60 h=40 weigh=1", "Mapped<", 1},
  {"faces", "NV12 w=320 h=180 ! warp w=37 h=41 boxes=7 scale=2 ! convert float32_nchw_rgb", "Warped<", 1},
  {"horizon", "RGBA w=120 h=90 ! warp method=2 tilt=-1.4 aa=0", "Warped<", 1},
  {"far-apart", "I420 w=1001 h=701 ! warp w=31 h=19 scale=40 method=0", "Warped<", 1},
  {"pinhole", "NV12 w=330 h=190 ! warp lens=1 ! resize w=100 h=60 ! convert RGBA", "Warped<", 1},
  {"fisheye", "YUY2 w=150 h=90 ! convert RGB ! warp lens=2 scale=1.7", "Warped<", 1},
  {"warp-of-resize", "GRAY8 w=300 h=200 ! resize w=120 h=90 ! warp", "Warped<", 2},
  {"extreme", "RGBA w=16000 h=5 ! resize w=1 h=2", "LongFilter<", 0},
  {"extreme-stack", "GRAY8 w=700 h=500 ! resize w=600 h=400 ! resize w=2 h=1", "LongFilter<", 0},
  {"extreme-of-cut", "RGBA w=16000 h=9 ! resize w=15000 h=7 ! resize w=1 h=1", "LongFilter<", 2},
  {"from-tensor", "float32_nchw_rgb w=45 h=31 slots=3 ! measure which=511 ! convert RGBA std=0.5", "ThreadReducer<", 1},
  {"measure-source", "NV12 w=700 h=130 ! measure which=511 ! resize w=60 h=20", "Pass1", 1},
  {"measure-sizes", "GRAY8 w=200 h=90 ! measure which=511 ! resize w=198 x=2 ! measure ! resize w=196 x=2 ! measure ! resize w=190 x=6 ! measure", "ThreadReducer<", 2},
  {"measure-all", "NV12 w=700 h=130 ! measure which=8191 ! resize w=60 h=20", "ThreadReducer<", 1},
  {"measure-rounded", "NV12 w=200 h=90 ! convert GRAY16_LE ! measure which=8191", "Round<", 1},
  {"edges", "NV12 w=200 h=90 ! convert RGBA ! filter edge-laplace ! resize w=100 h=45 ! measure", "zero_crossing", 1},
  {"large-edges", "NV12 w=1280 h=720 ! resize w=1080 x=100 cw=1080 ! convert RGBA ! filter edge-laplace ! resize w=640 h=360 ! measure", "zero_crossing", 1},
  {"gaussian", "NV12 w=150 h=90 ! filter gaussian sigma=3 border=1", "BandedStencil<", 1},
  {"unsharp", "RGBA w=150 h=70 ! filter unsharp border=2 ! filter sobel", "blend", 1},
  {"dog", "GRAY8 w=5 h=3 ! filter dog border=1", "blend", 1},
  {"kernels", "RGBA w=60 h=40 ! filter convolve kw=12 kh=4 kernels=3 expand=1", "Extend<", 1},
  {"wide-blur", "float32_nchw_rgb w=300 h=200 ! filter gaussian sigma=21 border=1 ! filter box radius=63", "convolve", 0},
  {"filter-to-dot", "RGB w=400 h=300 ! filter sobel ! resize w=1 h=1", "LongFilter<", 0},
  {"largest-kernel", "RGB w=20 h=12 ! filter convolve kw=127 kh=127", "convolve", 1},
};
/* clang-format on */
