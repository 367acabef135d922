/* The module itself: its exception, starting GStreamer, and the checks that need no object. */
#include "api.h"

#include "chain.h"

static PyObject *error_class;

PyObject *api_text(const char *text) {
  return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

PyObject *api_raise(GError *error) {
  PyObject *text = api_text(error->message);
  g_error_free(error);
  if (text)
    PyErr_SetObject(error_class, text);
  Py_XDECREF(text);
  return NULL;
}

static gboolean start(const char *plugin_path, GError **error) {
  if (!gst_init_check(NULL, NULL, error))
    return FALSE;
  g_autoptr(GstPlugin) plugin = gst_plugin_load_file(plugin_path, error);
  return plugin != NULL;
}

static PyObject *api_start(PyObject *module, PyObject *arguments) {
  const char *plugin_path = NULL;
  GError *error = NULL;
  if (!PyArg_ParseTuple(arguments, "y", &plugin_path))
    return NULL;
  WITHOUT_GIL(start(plugin_path, &error));
  return error ? api_raise(error) : Py_NewRef(Py_None);
}

static PyObject *api_check_device(PyObject *module, PyObject *arguments) {
  int device = 0;
  GError *error = NULL;
  if (!PyArg_ParseTuple(arguments, "i", &device))
    return NULL;
  WITHOUT_GIL(chain_check_device(device, &error));
  return error ? api_raise(error) : Py_NewRef(Py_None);
}

static PyObject *api_check_chain(PyObject *module, PyObject *arguments) {
  const char *text = NULL;
  int device = 0;
  GError *error = NULL;
  if (!PyArg_ParseTuple(arguments, "si", &text, &device))
    return NULL;
  WITHOUT_GIL(chain_check(text, device, &error));
  return error ? api_raise(error) : Py_NewRef(Py_None);
}

static PyMethodDef functions[] = {
    API_FUNCTION(start), API_FUNCTION(check_device), API_FUNCTION(check_chain), {NULL}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "gstfused._native", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void) {
  PyMethodDef *const tables[] = {api_tensor_functions, api_record_functions, api_frame_functions,
                                 api_pipeline_functions, api_transform_functions};
  PyObject *module = PyModule_Create(&definition);
  error_class = PyErr_NewExceptionWithDoc("gstfused.Error", "A source, chain or model is at fault.",
                                          PyExc_RuntimeError, NULL);
  gboolean is_whole = module && PyModule_AddObjectRef(module, "Error", error_class) == 0 &&
                      PyModule_AddIntMacro(module, GST_VERSION_MINOR) == 0;
  for (gsize i = 0; i < G_N_ELEMENTS(tables); i++)
    is_whole = is_whole && PyModule_AddFunctions(module, tables[i]) == 0;
  if (!is_whole)
    Py_CLEAR(module);
  return module;
}
