/* Shared by the files of the base class. */
#pragma once

#include "element.h"

/* element-caps.c */
void fused_element_answer_caps(GstFusedElement *self, GstPad *pad, GstQuery *query);
FusedSettings *fused_element_copy_expected_settings(GstFusedElement *self);
/* Returns the output caps for `sink_caps`, and fills in `deal`. Changes nothing. */
GstCaps *fused_element_choose_caps(GstFusedElement *self, const FusedSettings *settings,
                                   const GstCaps *sink_caps, FusedDeal *deal, GError **error);

/* element-update.c */
/* Takes up new settings, and with `renegotiate` new caps on either side. Posts what goes wrong. */
GstFlowReturn fused_element_update(GstFusedElement *self, gboolean renegotiate);
/* Does that if anything asks for it, and makes sure that the outlet is known. */
GstFlowReturn fused_element_catch_up(GstFusedElement *self);
/* Looks for a CUDA context before a decoder makes one of its own. */
void fused_element_find_device_early(GstFusedElement *self);
/* Posts an error for settings that no input could make right. */
gboolean fused_element_check_start(GstFusedElement *self);
/* These take a reference of their own. */
void fused_element_set_device(GstFusedElement *self, FusedDevice *device);
void fused_element_set_last_step(GstFusedElement *self, FusedStep *step);

/* element-allocation.c */
gboolean fused_element_propose_allocation(GstFusedElement *self, GstQuery *query);

/* element-input.c */
GstFlowReturn fused_element_chain(GstPad *pad, GstObject *parent, GstBuffer *buffer);

/* element-cache.c: results are borrowed from the cache */
FusedRoute *fused_cache_source_route(FusedCache *cache, GstMemory *memory);
FusedRoute *fused_element_route(GstFusedElement *self, FusedRoute *upstream);
FusionOp *fused_cache_read(FusedCache *cache, const FusedFrame *frame, GError **error);
FusionOp *fused_cache_fuse(FusedCache *cache, FusionOp *upstream, FusionOp *own);
GBytes *fused_cache_geometry(FusedCache *cache, FusedStep *step, GBytes *upstream);
void fused_cache_clear(FusedCache *cache);
