#include "fusion/cuda/transfer.h"

#include <string.h>

#include "fusion/cpu/threads.h"
#include "fusion/node.h"

/* Pageable memory goes through a pinned buffer. One thread cannot fill that as fast as the GPU
 * empties it, so several do. */
enum { PIECE_BYTES = 1 << 16, BYTES_A_THREAD = 1 << 18, MOST_THREADS = 8, ROW_ALIGNMENT = 16 };

/* Rows of bytes, the same in each slot of a plane. */
typedef struct {
  gsize first_byte, end_byte;
  int first_row, end_row;
  gsize row_bytes; /* of the whole picture, all of which a kernel may touch */
  int rows;
} Area;

typedef struct {
  guint8 *host;
  CUdeviceptr device;
  gsize host_stride, device_stride, width, rows;
} Copy;

typedef struct {
  int count, slots;
  Area areas[FUSION_MAX_CHANNELS];
} Planes;

/* Lays the planes out one after the other from address 0, and returns their size. The host's
 * stride is kept where it will do, since a copy is fastest in one piece. */
static gsize lay_out(const Planes *planes, const FusionImage *host, FusionImage *device) {
  gsize size = 0;
  *device = (FusionImage){FUSION_DEVICE};
  for (int p = 0; p < planes->count; p++) {
    const Area *area = &planes->areas[p];
    gboolean suits = host->stride[p] % ROW_ALIGNMENT == 0 && host->stride[p] <= 2 * area->row_bytes;
    device->data[p] = fusion_device_pointer(size);
    device->stride[p] =
        suits ? host->stride[p] : (gsize)fusion_round_up((int)area->row_bytes, ROW_ALIGNMENT);
    device->slot_stride[p] = device->stride[p] * area->rows;
    size += device->slot_stride[p] * planes->slots;
  }
  return size;
}

static gboolean place(FusionWorkspace *space, const Planes *planes, const FusionImage *host,
                      CUstream stream, FusionImage *device, GError **error) {
  if (!fusion_workspace_reserve(space, lay_out(planes, host, device), 0, stream, error))
    return FALSE;
  for (int p = 0; p < planes->count; p++)
    device->data[p] = fusion_device_pointer(space->device + (CUdeviceptr)device->data[p]);
  return TRUE;
}

static gboolean is_one_piece(const Copy *copy) {
  return copy->width == copy->host_stride && copy->width == copy->device_stride;
}

/* Whether `next` goes on where `copy` ends. */
static gboolean absorb(Copy *copy, const Copy *next) {
  if (copy->width != next->width || copy->host_stride != next->host_stride ||
      copy->device_stride != next->device_stride ||
      copy->host + copy->rows * copy->host_stride != next->host ||
      copy->device + copy->rows * copy->device_stride != next->device)
    return FALSE;
  copy->rows += next->rows;
  return TRUE;
}

typedef CUresult (*CopyFunction)(FusionTransfer *transfer, const Copy *copy, CUstream stream);

static CUresult for_each_copy(FusionTransfer *transfer, const Planes *planes,
                              const FusionImage *host, const FusionImage *device,
                              CopyFunction function, CUstream stream) {
  CUresult result = CUDA_SUCCESS;
  Copy copy = {0};
  for (int i = 0; i < planes->count * planes->slots && result == CUDA_SUCCESS; i++) {
    int p = i / planes->slots, slot = i % planes->slots;
    const Area *area = &planes->areas[p];
    if (area->end_row <= area->first_row)
      continue;
    Copy next = {.host = host->data[p] + slot * host->slot_stride[p] +
                         area->first_row * host->stride[p] + area->first_byte,
                 .device = (CUdeviceptr)device->data[p] + slot * device->slot_stride[p] +
                           area->first_row * device->stride[p] + area->first_byte,
                 .host_stride = host->stride[p],
                 .device_stride = device->stride[p],
                 .width = area->end_byte - area->first_byte,
                 .rows = area->end_row - area->first_row};
    if (copy.rows && absorb(&copy, &next))
      continue;
    result = copy.rows ? function(transfer, &copy, stream) : CUDA_SUCCESS;
    copy = next;
  }
  return result == CUDA_SUCCESS && copy.rows ? function(transfer, &copy, stream) : result;
}

static CUresult send(FusionTransfer *transfer, const Copy *copy, CUstream stream) {
  if (is_one_piece(copy))
    return fusion_cu.MemcpyHtoDAsync(copy->device, copy->host, copy->width * copy->rows, stream);
  CUDA_MEMCPY2D rows = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                        .srcHost = copy->host,
                        .srcPitch = copy->host_stride,
                        .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                        .dstDevice = copy->device,
                        .dstPitch = copy->device_stride,
                        .WidthInBytes = copy->width,
                        .Height = copy->rows};
  return fusion_cu.Memcpy2DAsync(&rows, stream);
}

typedef struct {
  const Copy *copy;
  guint8 *staging;
  int piece_rows;
  gint next_row;
} Staging;

static void stage_pieces(void *data, int thread) {
  Staging *job = data;
  const Copy *copy = job->copy;
  for (gsize row; (row = g_atomic_int_add(&job->next_row, job->piece_rows)) < copy->rows;) {
    gsize rows = MIN((gsize)job->piece_rows, copy->rows - row),
          at_once = is_one_piece(copy) ? rows : 1;
    for (gsize i = row; i < row + rows; i += at_once)
      memcpy(job->staging + i * copy->device_stride, copy->host + i * copy->host_stride,
             at_once * copy->width);
  }
}

/* The staging buffer mirrors the device's. */
static CUresult send_staged(FusionTransfer *transfer, const Copy *copy, CUstream stream) {
  Copy staged = *copy;
  staged.host = (guint8 *)transfer->staging.host + (copy->device - transfer->source.device);
  staged.host_stride = copy->device_stride;
  Staging job = {copy, staged.host, (int)MAX(PIECE_BYTES / copy->width, 1)};
  int threads = (int)MIN(copy->rows * copy->width / BYTES_A_THREAD, (gsize)transfer->n_threads);
  threads_run(stage_pieces, &job, MAX(threads, 1));
  return send(transfer, &staged, stream);
}

static CUresult receive(FusionTransfer *transfer, const Copy *copy, CUstream stream) {
  if (is_one_piece(copy))
    return fusion_cu.MemcpyDtoHAsync(copy->host, copy->device, copy->width * copy->rows, stream);
  CUDA_MEMCPY2D rows = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                        .srcDevice = copy->device,
                        .srcPitch = copy->device_stride,
                        .dstMemoryType = CU_MEMORYTYPE_HOST,
                        .dstHost = copy->host,
                        .dstPitch = copy->host_stride,
                        .WidthInBytes = copy->width,
                        .Height = copy->rows};
  return fusion_cu.Memcpy2DAsync(&rows, stream);
}

static FusionBox whole_of(const FusionNode *node) {
  return (FusionBox){0, 0, node->width, node->height};
}

static void add_read(Planes *planes, const FusionNode *node, FusionBox used) {
  const FusionReadNode *read = &node->read;
  for (int c = 0; c < node->channels; c++) {
    const FusionSample sample = read->packing.sample;
    const gsize pixel = read->packing.components[c].pixel_stride;
    Area *area = &planes->areas[read->packing.components[c].plane];
    Area more = {fusion_element_start(sample, (read->left + used.x0) * pixel),
                 fusion_elements_size(sample, (read->left + used.x1) * pixel),
                 read->top + used.y0,
                 read->top + used.y1,
                 fusion_elements_size(sample, (read->left + node->width) * pixel),
                 read->top + node->height};
    *area = area->end_row == 0
                ? more
                : (Area){MIN(area->first_byte, more.first_byte), MAX(area->end_byte, more.end_byte),
                         MIN(area->first_row, more.first_row),   MAX(area->end_row, more.end_row),
                         MAX(area->row_bytes, more.row_bytes),   MAX(area->rows, more.rows)};
  }
}

static Planes planes_read(const FusionGraph *graph) {
  Planes planes = {graph->source.format->planes, graph->source.slots};
  FusionBox *used = g_newa(FusionBox, graph->n_nodes);
  memset(used, 0, graph->n_nodes * sizeof *used);
  for (const FusionPass *pass = graph->passes; pass < graph->passes + graph->n_passes; pass++)
    for (int o = 0; o < pass->n_outputs; o++)
      used[pass->outputs[o]->node->id] = whole_of(pass->outputs[o]->node);
  for (int n = graph->n_nodes - 1; n >= 0; n--) {
    const FusionNode *node = graph->nodes[n];
    if (node->type == FUSION_NODE_READ)
      add_read(&planes, node, used[n]);
    const FusionNodeClass *class = &fusion_node_classes[node->type];
    for (int i = 0; i < node->n_inputs; i++)
      fusion_box_widen(&used[node->inputs[i]->id],
                       class->reach ? class->reach(node, used[n]) : whole_of(node->inputs[i]));
  }
  return planes;
}

static Planes planes_of(const FusionPicture *picture) {
  Planes planes = {picture->format->planes, picture->slots};
  for (int p = 0; p < planes.count; p++) {
    gsize bytes = fusion_picture_row_bytes(picture, p);
    int rows = fusion_picture_rows(picture, p);
    planes.areas[p] = (Area){0, bytes, 0, rows, bytes, rows};
  }
  return planes;
}

static gboolean upload_staged(FusionTransfer *transfer, const Planes *planes,
                              const FusionImage *host, const FusionImage *device, CUstream stream,
                              GError **error) {
  if (!transfer->n_threads) {
    threads_ref();
    transfer->n_threads = MIN(threads_available(), MOST_THREADS);
  }
  CUresult result = transfer->staging_free
                        ? fusion_cu.EventSynchronize(transfer->staging_free)
                        : fusion_cu.EventCreate(&transfer->staging_free, CU_EVENT_DISABLE_TIMING);
  if (result == CUDA_SUCCESS &&
      !fusion_workspace_reserve_pinned(&transfer->staging, transfer->source.size, stream, error))
    return FALSE;
  if (result == CUDA_SUCCESS)
    result = for_each_copy(transfer, planes, host, device, send_staged, stream);
  if (result == CUDA_SUCCESS)
    result = fusion_cu.EventRecord(transfer->staging_free, stream);
  return fusion_cuda_check(result, "upload the frame", error);
}

gboolean fusion_transfer_upload(FusionTransfer *transfer, const FusionGraph *graph,
                                const FusionImage *host, CUstream stream, FusionImage *device,
                                GError **error) {
  Planes planes = planes_read(graph);
  if (!place(&transfer->source, &planes, host, stream, device, error))
    return FALSE;
  if (!fusion_cuda_is_pinned(host->data[0]))
    return upload_staged(transfer, &planes, host, device, stream, error);
  return fusion_cuda_check(for_each_copy(transfer, &planes, host, device, send, stream),
                           "upload the frame", error);
}

gboolean fusion_transfer_make_target(FusionTransfer *transfer, const FusionPicture *picture,
                                     const FusionImage *host, CUstream stream, GError **error) {
  Planes planes = planes_of(picture);
  return place(&transfer->target, &planes, host, stream, &transfer->target_image, error);
}

gboolean fusion_transfer_download(FusionTransfer *transfer, const FusionPicture *picture,
                                  const FusionImage *host, CUstream stream, GError **error) {
  Planes planes = planes_of(picture);
  return fusion_cuda_check(
      for_each_copy(transfer, &planes, host, &transfer->target_image, receive, stream),
      "download the frame", error);
}

void fusion_transfer_clear(FusionTransfer *transfer) {
  fusion_workspace_clear(&transfer->source);
  fusion_workspace_clear(&transfer->target);
  fusion_workspace_clear(&transfer->staging);
  if (transfer->n_threads)
    threads_unref();
  if (transfer->staging_free)
    fusion_cu.EventDestroy(transfer->staging_free);
}
