/* The joint kernel, which runs all subjobs of a job in one launch.
 *
 * It has a branch for each *kind* of launch that it has met: those whose glue is equal. Each
 * subjob's argument lies in a table, which leads each row of the grid to one. So the code does not
 * grow with the sources, and only a new kind compiles. Where cuts need several launches, each round
 * has such a kernel. The context must be current. */
#pragma once

#include "fusion/backend.h"
#include "fusion/cuda/kernel-cache.h"
#include "fusion/cuda/program.h"

/* All zero is ready for use. */
typedef struct {
  GPtrArray *kinds;
  guint generation; /* of `kinds` */
  GArray *models;   /* of FusionSchedule: the choices that graphs of one shape share */
  FusionKernels loaded;
  GArray *functions;  /* of CUfunction, from the last round back; none if they are out of date */
  guint most_subjobs; /* that they are made for */
  guint table_bytes;  /* of their argument; 0 if the table lies in `device_table` */
  GByteArray *table;
  FusionWorkspace device_table;
} CudaJoint;

/* The `state` of a subjob. */
typedef struct {
  CudaProgram program;
  guint generation; /* of the kinds that its kernels name */
} CudaSubjob;

/* `slots` are those of the job's source, used or not. `target` is the job's, on the device. */
gboolean cuda_joint_launch(CudaJoint *joint, FusionSubjob *const *subjobs, guint count, int slots,
                           const FusionImage *target, const FusionDeviceInfo *device,
                           CUstream stream, FusionReport *report, GError **error);
/* Its work must be over. */
void cuda_joint_clear(CudaJoint *joint);
