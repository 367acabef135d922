#include "fusion/ops/filters.h"

#include <float.h>
#include <math.h>

#include "fusion/op-class.h"
#include "fusion/ops/stencils.h"

enum { MAX_REACH = FUSION_MAX_KERNEL_SIDE / 2 };

static void set_reach(FusionFilterPlan *plan, int reach) {
  plan->width = plan->height = 2 * reach + 1;
}

/* convolve */

static gboolean check_kernels(const FusionFilter *settings, GError **error) {
  int width = settings->kernel_width, height = settings->kernel_height;
  if (settings->n_kernels < 1 || width < 1 || height < 1)
    return fusion_refuse(error, "kernels is empty, but filter=convolve needs at least one");
  if (width > FUSION_MAX_KERNEL_SIDE || height > FUSION_MAX_KERNEL_SIDE)
    return fusion_refuse(error, "kernels of %dx%d are over the limit of %dx%d", width, height,
                         FUSION_MAX_KERNEL_SIDE, FUSION_MAX_KERNEL_SIDE);
  if (settings->n_kernels > FUSION_MAX_SLOTS)
    return fusion_refuse(error, "kernels has %d entries, over the limit of %d slots",
                         settings->n_kernels, FUSION_MAX_SLOTS);
  for (int i = 0; i < settings->n_kernels * width * height; i++)
    if (!(fabs(settings->kernels[i]) <= FLT_MAX))
      return fusion_refuse(error, "kernels holds a value that is not a finite float");
  return TRUE;
}

/* Factors a kernel as a column times a row, both flipped, if it is such a product. */
static gboolean factor_kernel(const double *kernel, int width, int height, float *row,
                              float *column) {
  int pivot = 0;
  for (int i = 1; i < width * height; i++)
    if (fabs(kernel[i]) > fabs(kernel[pivot]))
      pivot = i;
  const double *pivot_row = kernel + (pivot - pivot % width);
  for (int y = 0; y < height; y++) {
    double scale = kernel[pivot] == 0 ? 0 : kernel[y * width + pivot % width] / kernel[pivot];
    column[height - 1 - y] = (float)scale;
    for (int x = 0; x < width; x++) {
      row[width - 1 - x] = (float)pivot_row[x];
      if (fabs(scale * pivot_row[x] - kernel[y * width + x]) > 1e-9 * fabs(kernel[pivot]))
        return FALSE;
    }
  }
  return TRUE;
}

static gboolean prepare_convolve(const FusionFilter *settings, double full_scale,
                                 FusionFilterPlan *plan, GError **error) {
  if (!check_kernels(settings, error))
    return FALSE;
  gsize width = settings->kernel_width, height = settings->kernel_height;
  gsize count = settings->n_kernels, size = width * height;
  *plan = (FusionFilterPlan){.width = (int)width,
                             .height = (int)height,
                             .n_kernels = (int)count,
                             .expands = settings->expand,
                             .constants = g_new(float, count *size)};
  /* Below this, a second stencil costs more than the taps that it saves. */
  plan->separable = size >= 2 * (width + height);
  for (gsize k = 0; plan->separable && k < count; k++)
    plan->separable =
        factor_kernel(settings->kernels + k * size, plan->width, plan->height,
                      plan->constants + k * width, plan->constants + count * width + k * height);
  for (gsize i = 0; !plan->separable && i < count * size; i++)
    plan->constants[i] = (float)settings->kernels[i / size * size + size - 1 - i % size];
  return TRUE;
}

static FusionNode *build_convolve(FusionBuilder *builder, const FusionFilterPlan *plan,
                                  FusionNode *padded) {
  const gsize first = plan->applied.first;
  if (!plan->separable)
    return fusion_build_convolve(builder, padded,
                                 plan->constants + first * plan->width * plan->height, plan->width,
                                 plan->height, plan->applied.count);
  const float *columns = plan->constants + (gsize)plan->n_kernels * plan->width;
  return fusion_build_separable(builder, padded, plan->constants + first * plan->width, plan->width,
                                columns + first * plan->height, plan->height, plan->applied.count);
}

/* Blurs. The constants are two factors for a blend, then the weights of up to two blurs, each in
 * the middle of zeros. */

enum { N_FACTORS = 2 };

static float *blur_weights(const FusionFilterPlan *plan, int index) {
  return plan->constants + N_FACTORS + (gsize)index * FUSION_MAX_KERNEL_SIDE + MAX_REACH -
         plan->reaches[index];
}

static float *add_blur(FusionFilterPlan *plan, int index, int reach) {
  if (!plan->constants)
    plan->constants = g_new0(float, N_FACTORS + 2 * FUSION_MAX_KERNEL_SIDE);
  plan->n_blurs = MAX(plan->n_blurs, index + 1);
  plan->reaches[index] = reach;
  set_reach(plan, MAX(plan->reaches[0], plan->reaches[1]));
  return blur_weights(plan, index);
}

void fusion_filter_plan_widen(FusionFilterPlan *plan) {
  static const int classes[] = {3, 6, 10, 15, 22, 31, 45, MAX_REACH};
  for (int i = 0; i < plan->n_blurs; i++) {
    const int *reach = classes;
    while (*reach < plan->reaches[i])
      reach++;
    add_blur(plan, i, *reach);
  }
}

static gboolean add_gaussian(FusionFilterPlan *plan, int index, const char *name, double sigma,
                             GError **error) {
  if (!(sigma >= 0 && ceil(3 * sigma) <= MAX_REACH))
    return fusion_refuse(
        error, "%s is %g, but must be from 0 to %d to keep within the limit of %dx%d for kernels",
        name, sigma, MAX_REACH / 3, FUSION_MAX_KERNEL_SIDE, FUSION_MAX_KERNEL_SIDE);
  int reach = (int)ceil(3 * sigma);
  float *centre = add_blur(plan, index, reach) + reach;
  double bell[MAX_REACH + 1] = {1}, total = 1;
  for (int i = 1; i <= reach; i++) {
    bell[i] = exp(-0.5 * (i / sigma) * (i / sigma));
    total += 2 * bell[i];
  }
  for (int i = 0; i <= reach; i++)
    centre[i] = centre[-i] = (float)(bell[i] / total);
  return TRUE;
}

/* The part of `padded` that a window of this reach needs. */
static FusionNode *narrow(FusionBuilder *builder, const FusionFilterPlan *plan, FusionNode *padded,
                          int reach) {
  int spare = plan->width / 2 - reach;
  return fusion_build_window(builder, padded, spare, spare, padded->width - 2 * spare,
                             padded->height - 2 * spare);
}

static FusionNode *build_nth_blur(FusionBuilder *builder, const FusionFilterPlan *plan,
                                  FusionNode *padded, int index) {
  int reach = plan->reaches[index], size = 2 * reach + 1;
  const float *weights = blur_weights(plan, index);
  return fusion_build_separable(builder, narrow(builder, plan, padded, reach), weights, size,
                                weights, size, 1);
}

static FusionNode *build_blur(FusionBuilder *builder, const FusionFilterPlan *plan,
                              FusionNode *padded) {
  return build_nth_blur(builder, plan, padded, 0);
}

static gboolean prepare_gaussian(const FusionFilter *settings, double full_scale,
                                 FusionFilterPlan *plan, GError **error) {
  return add_gaussian(plan, 0, "sigma", settings->sigma, error);
}

static gboolean prepare_box(const FusionFilter *settings, double full_scale, FusionFilterPlan *plan,
                            GError **error) {
  if (settings->radius < 0 || settings->radius > MAX_REACH)
    return fusion_refuse(
        error,
        "radius is %d, but must be from 0 to %d to keep within the limit of %dx%d for kernels",
        settings->radius, MAX_REACH, FUSION_MAX_KERNEL_SIDE, FUSION_MAX_KERNEL_SIDE);
  float *weights = add_blur(plan, 0, settings->radius);
  for (int i = 0; i < plan->width; i++)
    weights[i] = 1.0F / (float)plan->width;
  return TRUE;
}

static gboolean prepare_dog(const FusionFilter *settings, double full_scale, FusionFilterPlan *plan,
                            GError **error) {
  if (!add_gaussian(plan, 0, "sigma", settings->sigma, error) ||
      !add_gaussian(plan, 1, "sigma2", settings->sigma2, error))
    return FALSE;
  plan->constants[0] = 1;
  plan->constants[1] = -1;
  return TRUE;
}

static FusionNode *build_dog(FusionBuilder *builder, const FusionFilterPlan *plan,
                             FusionNode *padded) {
  FusionNode *first = build_nth_blur(builder, plan, padded, 0);
  return fusion_build_blend(builder, first, build_nth_blur(builder, plan, padded, 1),
                            plan->constants);
}

static gboolean prepare_unsharp(const FusionFilter *settings, double full_scale,
                                FusionFilterPlan *plan, GError **error) {
  if (!(fabs(settings->amount) <= FLT_MAX))
    return fusion_refuse(error, "amount is not a finite float");
  if (!add_gaussian(plan, 0, "sigma", settings->sigma, error))
    return FALSE;
  plan->constants[0] = (float)(1 + settings->amount);
  plan->constants[1] = (float)-settings->amount;
  return TRUE;
}

static FusionNode *build_unsharp(FusionBuilder *builder, const FusionFilterPlan *plan,
                                 FusionNode *padded) {
  FusionNode *sharp = narrow(builder, plan, padded, 0);
  return fusion_build_blend(builder, sharp, build_blur(builder, plan, padded), plan->constants);
}

/* sobel */

static gboolean prepare_sobel(const FusionFilter *settings, double full_scale,
                              FusionFilterPlan *plan, GError **error) {
  set_reach(plan, 1);
  return TRUE;
}

static FusionNode *build_sobel(FusionBuilder *builder, const FusionFilterPlan *plan,
                               FusionNode *padded) {
  /* The longest gradient of samples within 1 of 0 is (8, 4). */
  static const FusionStencil sobel = {.name = "sobel", .gain = 9};
  FusionStencilNode stencil = {
      .function = &sobel, .window_width = 3, .window_height = 3, .n_sets = 1};
  return fusion_build_stencil(builder, &stencil, padded, NULL);
}

/* edge-laplace */

static gboolean prepare_edge_laplace(const FusionFilter *settings, double full_scale,
                                     FusionFilterPlan *plan, GError **error) {
  set_reach(plan, 2);
  plan->constants = g_new(float, 1);
  plan->constants[0] = (float)(1e-5 * full_scale);
  return TRUE;
}

static void bound_gradient(const FusionStencilNode *node, double *low, double *high) {
  *high = (*high - *low) / 2;
  *low = -*high;
}

static void bound_crossing(const FusionStencilNode *node, double *low, double *high) {
  *low = 0;
  *high = MAX(*high, 0);
}

static FusionNode *build_edge_laplace(FusionBuilder *builder, const FusionFilterPlan *plan,
                                      FusionNode *padded) {
  static const FusionStencil gradient = {.name = "laplace_gradient", .bound = bound_gradient};
  static const FusionStencil crossing = {.name = "zero_crossing", .bound = bound_crossing};
  FusionStencilNode first = {.function = &gradient,
                             .window_width = 3,
                             .window_height = 3,
                             .n_constants = 1,
                             .n_sets = 1,
                             .constants = plan->constants};
  FusionStencilNode second = {
      .function = &crossing, .window_width = 3, .window_height = 3, .n_sets = 1};
  return fusion_build_stencil(builder, &second, fusion_build_stencil(builder, &first, padded, NULL),
                              NULL);
}

static const FusionFilterClass filters[] = {
    {{"convolve", "Convolution with the given kernels"}, prepare_convolve, build_convolve},
    {{"gaussian", "Gaussian blur"}, prepare_gaussian, build_blur},
    {{"box", "Box blur"}, prepare_box, build_blur},
    {{"dog", "Difference of Gaussians"}, prepare_dog, build_dog},
    {{"sobel", "Magnitude of the 3x3 Sobel gradient"}, prepare_sobel, build_sobel},
    {{"unsharp", "Unsharp mask"}, prepare_unsharp, build_unsharp},
    {{"edge-laplace", "Thin edges at the Laplacian's zero crossings"},
     prepare_edge_laplace,
     build_edge_laplace},
};

const FusionFilterClass *fusion_filter_class(guint index) {
  return index < G_N_ELEMENTS(filters) ? &filters[index] : NULL;
}

const FusionFilterInfo *fusion_filter_at(guint index) {
  return index < G_N_ELEMENTS(filters) ? &filters[index].info : NULL;
}
