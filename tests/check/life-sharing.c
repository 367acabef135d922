/* Sharing a GPU: a pipeline neither waits for the application's model nor spoils its capture. */
#include "tests/check/life.h"

#ifdef HAVE_CUDA

#include "tests/support/model.h"

#include <gst/cuda/gstcudabufferpool.h>
#include <gst/cuda/gstcudamemory.h>

#define HAS_STREAMS GST_CHECK_VERSION(1, 24, 0)
#define HEAD "fusedcropresize name=crop width=32 height=24 ! "

typedef struct {
  Model *model;
  GstBufferPool *pools[2]; /* of CUDA input, each with a stream of its own */
  GString *faults;
} Scene;

static GstBufferPool *new_pool(void) {
  g_autoptr(GstCaps) caps = gst_caps_from_string(LIFE_CUDA);
  GstBufferPool *pool = test_gpu_pool(caps);
#if HAS_STREAMS
  GstCudaStream *stream = gst_cuda_stream_new(GST_CUDA_CONTEXT(test_gpu_context()));
  GstStructure *config = gst_buffer_pool_get_config(pool);
  gst_buffer_pool_config_set_cuda_stream(config, stream);
  fail_unless(gst_buffer_pool_set_config(pool, config));
  gst_cuda_stream_unref(stream);
#endif
  return life_bound_pool(pool, caps, 12);
}

static gboolean scene_init(Scene *scene) {
  gst_cuda_context_push(GST_CUDA_CONTEXT(test_gpu_context()));
  *scene = (Scene){model_new(), {new_pool(), new_pool()}, g_string_new(NULL)};
  if (!scene->model)
    g_test_skip("this GPU runs one kernel at a time");
  return scene->model != NULL;
}

static void scene_clear(Scene *scene) {
  for (int i = 0; i < 2; i++) {
    gst_buffer_pool_set_active(scene->pools[i], FALSE);
    gst_object_unref(scene->pools[i]);
  }
  g_clear_pointer(&scene->model, model_free);
  gst_cuda_context_pop(NULL);
  fail_if(scene->faults->len, "waited for the model in:%s", scene->faults->str);
  g_string_free(scene->faults, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scene, scene_clear)

/* The outputs are let go, so that their memory is freed when the pool is. */
static void push(Scene *scene, Rig *rig, int pool, guint count) {
  for (guint number = 0; number < count; number++) {
    GstBuffer *buffer = NULL;
    if (test_caps_are_cuda(rig->caps))
      gst_buffer_pool_acquire_buffer(scene->pools[pool], &buffer, NULL);
    rig_push(rig, buffer ? buffer : life_frame(rig, number));
    fail_unless_equals_int(rig->samples->len, 1);
    g_ptr_array_set_size(rig->samples, 0);
  }
}

static void end_phase(Scene *scene, const char *phase, gboolean may_wait) {
  if (model_was_waited_for(scene->model, phase) && !may_wait)
    g_string_append_printf(scene->faults, " %s;", phase);
  model_start(scene->model);
}

/* With a new pool, the output follows the input to its stream. */
static void change_stream(Scene *scene, Rig *rig) {
  fail_unless(gst_element_send_event(rig->sink, gst_event_new_reconfigure()));
  push(scene, rig, 1, 3);
}

static GstPadProbeReturn keep_own_memory(GstPad *pad, GstPadProbeInfo *info, gpointer unused) {
  return GST_QUERY_TYPE(info->data) == GST_QUERY_ALLOCATION ? GST_PAD_PROBE_HANDLED
                                                            : GST_PAD_PROBE_OK;
}

/* A source of CUDA memory asks for no pool, as configuring GStreamer's waits for the context. */
static Rig *new_camera(const char *caps, const char *line) {
  Rig *rig = rig_new(caps, "%s", line);
  g_autoptr(GstPad) pad = gst_element_get_static_pad(rig->src, "src");
  if (test_caps_are_cuda(rig->caps))
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, keep_own_memory, NULL, NULL);
  return rig;
}

/* `frees_wait` if the output is GStreamer 1.22's CUDA memory, which only it can free. */
static void run_phases(const char *caps, const char *line, gboolean frees_wait) {
  g_auto(Scene) scene;
  if (!scene_init(&scene))
    return;
  /* Bands could serve one size and not the other, and a kernel's first load does wait. */
  g_setenv("GST_FUSED_BANDS", "none", TRUE);
  /* The rig gives CUDA input a context, which the application may destroy after a stop. */
  const gboolean is_given = g_str_has_prefix(caps, CUDA_VIDEO);
  Rig *first = new_camera(caps, line), *second = new_camera(caps, line);
  model_start(scene.model);
  fail_unless(gst_element_set_state(first->pipeline, GST_STATE_READY) == GST_STATE_CHANGE_SUCCESS);
  end_phase(&scene, "start", TRUE); /* it loads NVRTC, which can take longer than the model */
  push(&scene, first, 0, 1);
  end_phase(&scene, "first compile and load", TRUE);
  push(&scene, first, 0, 50);
  end_phase(&scene, "50 steady frames", FALSE);
  change_stream(&scene, first);
  end_phase(&scene, "change of stream", frees_wait);
  push(&scene, second, 0, 3);
  end_phase(&scene, "second camera's start", FALSE);
  rig_set(first, "crop", "height", "240");
  push(&scene, first, 1, 3);
  end_phase(&scene, "size change", frees_wait);
  rig_free(second);
  end_phase(&scene, "second camera's stop and release", frees_wait);
  gst_element_set_state(first->pipeline, GST_STATE_NULL);
  end_phase(&scene, "last camera's stop", is_given);
  rig_free(first);
  model_was_waited_for(scene.model, "last camera's release");
  g_unsetenv("GST_FUSED_BANDS");
}

CUDA_TEST(system_memory_does_not_wait_for_the_model) {
  run_phases(LIFE_SYSTEM, HEAD "fusedreduce measures=mean+histogram+motion", FALSE);
}

CUDA_TEST(cuda_input_does_not_wait_for_the_model) {
  run_phases(LIFE_CUDA, HEAD "fusedconvert ! other/tensors,types=float32", FALSE);
}

CUDA_TEST(cuda_output_does_not_wait_for_the_model) {
  run_phases(LIFE_CUDA, HEAD CUDA_VIDEO " ! fusedconvert fuse=false ! " CUDA_VIDEO ",format=BGRA",
             !HAS_STREAMS);
}

CUDA_TEST(a_global_graph_capture_survives_our_frames) {
  g_auto(Scene) scene;
  if (!scene_init(&scene))
    return;
  g_autoptr(Rig) rig = rig_new(LIFE_SYSTEM, HEAD "fusedreduce");
  fail_unless(rig_start(rig));
  model_begin_capture(scene.model);
  life_push(rig, 0, 10);
  fail_unless(model_end_capture(scene.model));
  life_expect_outputs(rig, 10);
  life_expect_measures(rig, 10);
}

/* A steady frame that nobody waits for is launched without relaxing the capture mode. */
CUDA_TEST(a_global_graph_capture_survives_frames_that_stay_on_the_gpu) {
  g_auto(Scene) scene;
  if (!scene_init(&scene))
    return;
  g_autoptr(Rig) rig = new_camera(
      LIFE_CUDA, HEAD "fusedconvert wait=never ! other/tensors(memory:CUDAMemory),types=float32");
  push(&scene, rig, 0, 24);
  model_begin_capture(scene.model);
  push(&scene, rig, 0, 24);
  fail_unless(model_end_capture(scene.model));
}

#endif
