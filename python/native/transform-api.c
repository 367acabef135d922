/* transform.h for Python. */
#include "api.h"

#include "transform.h"

#define TRANSFORM "gstfused.Transform"

static void free_transform(PyObject *capsule) {
  Transform *transform = PyCapsule_GetPointer(capsule, TRANSFORM);
  WITHOUT_GIL(transform_free(transform));
}

static int to_transform(PyObject *capsule, void *transform) {
  return api_unwrap(capsule, TRANSFORM, transform);
}

static PyObject *api_new_transform(PyObject *module, PyObject *arguments) {
  const char *chain = NULL;
  int device = 0;
  guint slots = 0;
  GError *error = NULL;
  Transform *transform = NULL;
  if (!PyArg_ParseTuple(arguments, "siI", &chain, &device, &slots))
    return NULL;
  WITHOUT_GIL(transform = transform_new(chain, device, slots, &error));
  return transform ? PyCapsule_New(transform, TRANSFORM, free_transform) : api_raise(error);
}

static PyObject *api_run(PyObject *module, PyObject *arguments) {
  Transform *transform = NULL;
  GstSample *frame = NULL;
  Py_buffer rows;
  GError *error = NULL;
  g_autoptr(GPtrArray) tensors = NULL;
  Regions regions = {0};
  guint n_numbers = 0;
  if (!PyArg_ParseTuple(arguments, "O&O&z*|zI", to_transform, &transform, api_to_frame, &frame,
                        &rows, &regions.param, &n_numbers))
    return NULL;
  regions.numbers = rows.buf;
  regions.n_numbers = regions.param ? MAX(n_numbers, 2) : 4;
  regions.count = rows.len / sizeof(double) / regions.n_numbers;
  WITHOUT_GIL(tensors = transform_run(transform, frame, rows.buf ? &regions : NULL, &error));
  PyBuffer_Release(&rows);
  if (!tensors)
    return api_raise(error);
  PyObject *list = PyList_New(tensors->len);
  for (guint i = 0; list && i < tensors->len; i++) {
    PyObject *tensor = api_wrap_tensor(tensor_ref(tensors->pdata[i]));
    if (!tensor || PyList_SetItem(list, i, tensor) != 0)
      Py_CLEAR(list);
  }
  return list;
}

static PyObject *api_next_warning(PyObject *module, PyObject *arguments) {
  Transform *transform = NULL;
  if (!PyArg_ParseTuple(arguments, "O&", to_transform, &transform))
    return NULL;
  g_autofree char *text = transform_next_warning(transform);
  return text ? api_text(text) : Py_NewRef(Py_None);
}

PyMethodDef api_transform_functions[] = {
    API_FUNCTION(new_transform), API_FUNCTION(run), API_FUNCTION(next_warning), {NULL}};
