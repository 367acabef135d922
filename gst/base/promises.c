/* Upstream chooses its caps by what this element answers, and another thread may change the
 * settings before those caps arrive. So settings that an answer rests on are kept until then. */
#include "base/transform-private.h"

/* Settings that come faster than this between two frames are not promised. */
#define MAX_PROMISES 8

static GPtrArray *new_list(void) {
  return g_ptr_array_new_with_free_func((GDestroyNotify)fused_settings_free);
}

/* A new device can turn out to be unusable, and caps do not depend on it, so the options stay. */
static void promise_wanted(GstFusedTransform *self) {
  const GstFusedElement *element = &self->parent;
  g_autoptr(FusedSettings) promise = fused_settings_copy(element->wanted);
  guint index = 0;
  promise->options = element->settings->options;
  if (!self->promises)
    self->promises = new_list();
  if (g_ptr_array_find_with_equal_func(self->promises, promise, fused_settings_are_equal, &index))
    g_ptr_array_remove_index(self->promises, index);
  if (self->promises->len < MAX_PROMISES &&
      (self->promises->len > 0 || !fused_settings_are_equal(promise, element->settings)))
    g_ptr_array_insert(self->promises, 0, g_steal_pointer(&promise));
}

GPtrArray *fused_transform_promise_settings(GstFusedTransform *self) {
  const GstFusedElement *element = &self->parent;
  GPtrArray *list = new_list();
  GST_OBJECT_LOCK(self);
  /* Settings that were tried and refused are not dirty, and must not make upstream fail. */
  if (element->settings && g_atomic_int_get(&element->is_dirty))
    promise_wanted(self);
  for (guint i = 0; element->settings && self->promises && i < self->promises->len; i++)
    g_ptr_array_add(list, fused_settings_copy(self->promises->pdata[i]));
  g_ptr_array_add(list,
                  fused_settings_copy(element->settings ? element->settings : element->wanted));
  GST_OBJECT_UNLOCK(self);
  return list;
}

GPtrArray *fused_transform_take_promises(GstFusedTransform *self) {
  GST_OBJECT_LOCK(self);
  GPtrArray *promises = g_steal_pointer(&self->promises);
  if (promises)
    fused_element_forget_answers(&self->parent);
  GST_OBJECT_UNLOCK(self);
  return promises ? promises : new_list();
}
