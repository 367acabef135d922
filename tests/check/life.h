/* Numbered frames, by which the tests of a pipeline's life see what is lost, repeated or torn.
 * Every sample of frame n is n mod 256. */
#pragma once

#include "gst/fused/meta.h"
#include "tests/support/rig.h"

#define LIFE_SYSTEM VIDEO(RGBA, 64, 48)
#define LIFE_CUDA CUDA_VIDEO ",format=RGBA,width=64,height=48"

/* Halves of one chain. Tests put things between them. */
#define LIFE_HEAD "fusedcropresize name=crop width=32 height=24 ! fusedreduce name=measure"
#define LIFE_TAIL "fusedconvert name=convert ! capsfilter caps=\"video/x-raw(ANY),format=BGRA\""
/* With no measure, so that nothing makes the GPU finish early. */
#define LIFE_UNMEASURED "fusedcropresize name=crop width=32 height=24 ! " LIFE_TAIL

/* In the back end's own memory. */
const char *life_source(void);

void life_fill(GstBuffer *buffer, guint number);
GstBuffer *life_frame(Rig *rig, guint number);
/* Pushes frames `first` to before `end`. */
void life_push(Rig *rig, guint first, guint end);

void life_expect_flat(GstBuffer *buffer, GstCaps *caps, guint number);
/* Fails unless the outputs are frames 0 to before `count`, in order. */
void life_expect_outputs(Rig *rig, guint count);
/* Fails unless those frames were measured once each, in order. */
void life_expect_measures(Rig *rig, guint count);
void life_expect_stats(GstBuffer *buffer, guint number);

void life_probe(Rig *rig, const char *element, const char *pad, GstPadProbeType type,
                GstPadProbeCallback callback, gpointer data);
/* Adds `description ! appsink` to the tee named "tee", and returns the appsink, borrowed. */
GstElement *life_add_branch(Rig *rig, const char *description);
/* Activates `pool`, which it takes and returns, with exactly `count` buffers. */
GstBufferPool *life_bound_pool(GstBufferPool *pool, GstCaps *caps, guint count);

/* A function of the CUDA driver. */
gpointer life_driver_function(const char *name);
#define LIFE_DRIVER(name) ((__typeof__(&(name)))life_driver_function(G_STRINGIFY(name)))
