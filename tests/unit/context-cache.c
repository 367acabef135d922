/* What a context keeps so as not to wait: it is reused, bounded, and given up without a wait. */
#include "fusion/cuda/context-cache.h"
#include "fusion/cuda/kernel-cache.h"
#include "tests/support/model.h"

typedef struct {
  FusionCudaContext *context;
  FusionDeviceInfo device;
  Model *model;
} Fixture;

static void set_up(Fixture *fixture, gconstpointer unused) {
  g_autoptr(GError) error = NULL;
  int device = 0;
  if (!fusion_cuda_available(-1, &error)) {
    g_test_skip_printf("no GPU: %s", error->message);
    return;
  }
  fixture->context = fusion_cuda_context_new_primary(-1, &device, NULL);
  g_assert_true(fusion_device_describe(device, &fixture->device, NULL));
  g_assert_true(fusion_cuda_push(fixture->context, NULL));
  if (!(fixture->model = model_new()))
    g_test_skip("this GPU runs one kernel at a time");
}

static void tear_down(Fixture *fixture, gconstpointer unused) {
  g_clear_pointer(&fixture->model, model_free);
  if (fixture->context)
    fusion_cuda_pop();
  g_clear_pointer(&fixture->context, fusion_cuda_context_unref);
}

static CUfunction get_kernel(const Fixture *fixture, FusionKernels *loaded, int number) {
  FusionText glue = {0};
  guint compiles = 0;
  CUstream stream = NULL;
  GError *error = NULL;
  g_assert_cmpint(fusion_context_stream(&stream), ==, CUDA_SUCCESS);
  fusion_text_add(&glue,
                  "constexpr int N_BUFFERS = 0;\n// device functions\n"
                  "extern \"C\" __global__ void fused(int *p) { *p = $; }\n",
                  number);
  CUfunction function =
      fusion_kernels_get(loaded, &glue, 1, &fixture->device, stream, &compiles, &error);
  g_assert_no_error(error);
  fusion_text_clear(&glue);
  return function;
}

static void test_eviction(Fixture *fixture, gconstpointer unused) {
  FusionKernels first = {0}, second = {0};
  CUfunction functions[FUSION_LOADED_KERNELS + 1];
  if (!fixture->model)
    return;
  for (int i = 0; i <= FUSION_LOADED_KERNELS; i++)
    functions[i] = get_kernel(fixture, &first, i);
  model_start(fixture->model);
  for (int i = 0; i <= FUSION_LOADED_KERNELS; i++)
    g_assert_true(get_kernel(fixture, &second, i) == functions[i]);
  g_assert_cmpuint(second.kernels.length, ==, FUSION_LOADED_KERNELS);
  fusion_kernels_clear(&first);
  fusion_kernels_clear(&second);
  g_assert_false(model_was_waited_for(fixture->model, "an eviction"));
}

static void test_pinned_memory(Fixture *fixture, gconstpointer unused) {
  enum { COUNT = 10 };
  const gsize size = FUSION_SPARE_PINNED_BYTES / (COUNT - 2);
  void *blocks[COUNT];
  if (!fixture->model)
    return;
  for (int i = 0; i < COUNT; i++)
    g_assert_nonnull(blocks[i] = fusion_cuda_pinned_alloc(fixture->context, size, NULL));
  model_start(fixture->model);
  fusion_cuda_pinned_free(fixture->context, blocks[0]);
  g_assert_true(fusion_cuda_pinned_alloc(fixture->context, size - 5000, NULL) == blocks[0]);
  g_assert_false(model_was_waited_for(fixture->model, "reusing pinned memory"));

  int kept = 0;
  for (int i = 0; i < COUNT; i++)
    fusion_cuda_pinned_free(fixture->context, blocks[i]);
  for (int i = 0; i < COUNT; i++)
    kept += fusion_cuda_is_pinned(blocks[i]);
  g_assert_cmpint(kept, >, 0);
  g_assert_cmpuint(kept * size, <=, FUSION_SPARE_PINNED_BYTES);
}

/* More in all than any GPU has, so it must really go back. */
static void test_device_memory(Fixture *fixture, gconstpointer unused) {
  const gsize size = g_getenv("CUDA_EMULATOR") ? 1 << 20 : 1 << 30;
  gsize pitch = 0;
  if (!fixture->model)
    return;
  g_setenv("CUDA_EMULATOR_MEMORY", "16", TRUE);
  model_start(fixture->model);
  for (int i = 0; i < 300; i++) {
    void *data = fusion_cuda_device_alloc(fixture->context, size, 1, &pitch, NULL);
    g_assert_nonnull(data);
    fusion_cuda_device_free(fixture->context, data, NULL);
    if (i == 2)
      g_assert_false(model_was_waited_for(fixture->model, "freeing device memory"));
  }
  g_unsetenv("CUDA_EMULATOR_MEMORY");
}

static CUstreamCaptureMode capture_mode(void) {
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  fusion_cu.ExchangeCaptureMode(&mode);
  const CUstreamCaptureMode present = mode;
  fusion_cu.ExchangeCaptureMode(&mode);
  return present;
}

static void test_capture_mode(Fixture *fixture, gconstpointer unused) {
  if (!fixture->context)
    return;
  fusion_cuda_pop();
  g_assert_true(fusion_cuda_push_to_queue(fixture->context, NULL));
  g_assert_cmpint(capture_mode(), ==, CU_STREAM_CAPTURE_MODE_GLOBAL);
  g_assert_true(fusion_cuda_push(fixture->context, NULL));
  g_assert_cmpint(capture_mode(), ==, CU_STREAM_CAPTURE_MODE_RELAXED);
  fusion_cuda_pop();
  g_assert_cmpint(capture_mode(), ==, CU_STREAM_CAPTURE_MODE_GLOBAL);
  fusion_context_relax();
  g_assert_true(fusion_cuda_push(fixture->context, NULL));
  fusion_cuda_pop();
  g_assert_cmpint(capture_mode(), ==, CU_STREAM_CAPTURE_MODE_RELAXED);
  fusion_cuda_pop();
  g_assert_cmpint(capture_mode(), ==, CU_STREAM_CAPTURE_MODE_GLOBAL);
  g_assert_true(fusion_cuda_push(fixture->context, NULL));
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  g_test_add("/cuda/eviction", Fixture, NULL, set_up, test_eviction, tear_down);
  g_test_add("/cuda/pinned-memory", Fixture, NULL, set_up, test_pinned_memory, tear_down);
  g_test_add("/cuda/device-memory", Fixture, NULL, set_up, test_device_memory, tear_down);
  g_test_add("/cuda/capture-mode", Fixture, NULL, set_up, test_capture_mode, tear_down);
  return g_test_run();
}
