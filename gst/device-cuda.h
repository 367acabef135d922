/* Shared by the two files that use libgstcuda. */
#pragma once

#include "device.h"

#include <gst/cuda/gstcudabufferpool.h>
#include <gst/cuda/gstcudacontext.h>
#include <gst/cuda/gstcudaloader.h>
#include <gst/cuda/gstcudamemory.h>
#include <gst/cuda/gstcudautils.h>

GstCudaContext *fused_device_shared(const FusedDevice *device);
