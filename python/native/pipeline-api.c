/* pipeline.h for Python. */
#include "api.h"

#include "pipeline.h"

#define PIPELINE "gstfused.Pipeline"

static void free_pipeline(PyObject *capsule) {
  Pipeline *pipeline = PyCapsule_GetPointer(capsule, PIPELINE);
  WITHOUT_GIL(pipeline_free(pipeline));
}

static int to_pipeline(PyObject *capsule, void *pipeline) {
  return api_unwrap(capsule, PIPELINE, pipeline);
}

static PyObject *api_new_pipeline(PyObject *module, PyObject *arguments) {
  const char *text = NULL;
  int device = 0;
  GError *error = NULL;
  Pipeline *pipeline = NULL;
  if (!PyArg_ParseTuple(arguments, "si", &text, &device))
    return NULL;
  WITHOUT_GIL(pipeline = pipeline_new(text, device, &error));
  return pipeline ? PyCapsule_New(pipeline, PIPELINE, free_pipeline) : api_raise(error);
}

static PyObject *act_on_pipeline(PyObject *arguments, void (*act)(Pipeline *)) {
  Pipeline *pipeline = NULL;
  if (!PyArg_ParseTuple(arguments, "O&", to_pipeline, &pipeline))
    return NULL;
  WITHOUT_GIL(act(pipeline));
  Py_RETURN_NONE;
}

static PyObject *api_close(PyObject *module, PyObject *arguments) {
  return act_on_pipeline(arguments, pipeline_close);
}

static PyObject *api_wake(PyObject *module, PyObject *arguments) {
  return act_on_pipeline(arguments, pipeline_wake);
}

static PyObject *api_has_ended(PyObject *module, PyObject *arguments) {
  Pipeline *pipeline = NULL;
  if (!PyArg_ParseTuple(arguments, "O&", to_pipeline, &pipeline))
    return NULL;
  return PyBool_FromLong(pipeline_has_ended(pipeline));
}

static PyObject *api_add_source(PyObject *module, PyObject *arguments) {
  Pipeline *pipeline = NULL;
  guint id = 0;
  SourceOrigin origin = {0};
  const char *chain = NULL;
  GError *error = NULL;
  if (!PyArg_ParseTuple(arguments, "O&Izzps", to_pipeline, &pipeline, &id, &origin.uri,
                        &origin.launch, &origin.is_live, &chain))
    return NULL;
  WITHOUT_GIL(pipeline_add_source(pipeline, id, &origin, chain, &error));
  return error ? api_raise(error) : Py_NewRef(Py_None);
}

static PyObject *act_on_source(PyObject *arguments, void (*act)(Pipeline *, guint)) {
  Pipeline *pipeline = NULL;
  guint id = 0;
  if (!PyArg_ParseTuple(arguments, "O&I", to_pipeline, &pipeline, &id))
    return NULL;
  WITHOUT_GIL(act(pipeline, id));
  Py_RETURN_NONE;
}

static PyObject *api_start_source(PyObject *module, PyObject *arguments) {
  return act_on_source(arguments, pipeline_start_source);
}

static PyObject *api_end_source(PyObject *module, PyObject *arguments) {
  return act_on_source(arguments, pipeline_end_source);
}

static PyObject *api_remove_source(PyObject *module, PyObject *arguments) {
  return act_on_source(arguments, pipeline_remove_source);
}

static PyObject *api_source_is_live(PyObject *module, PyObject *arguments) {
  Pipeline *pipeline = NULL;
  guint id = 0;
  if (!PyArg_ParseTuple(arguments, "O&I", to_pipeline, &pipeline, &id))
    return NULL;
  return PyBool_FromLong(pipeline_source_is_live(pipeline, id));
}

/* A batch that is ready is taken with the GIL, which a busy thread might keep for milliseconds. */
static PyObject *api_pull(PyObject *module, PyObject *arguments) {
  Pipeline *pipeline = NULL;
  double seconds = 0;
  if (!PyArg_ParseTuple(arguments, "O&d", to_pipeline, &pipeline, &seconds))
    return NULL;
  Tensor *tensor = pipeline_pull(pipeline, 0);
  if (!tensor && seconds > 0)
    WITHOUT_GIL(tensor = pipeline_pull(pipeline, seconds * G_USEC_PER_SEC));
  return tensor ? api_wrap_tensor(tensor) : Py_NewRef(Py_None);
}

static PyObject *api_next_event(PyObject *module, PyObject *arguments) {
  Pipeline *pipeline = NULL;
  double seconds = 0;
  PipelineEvent event;
  if (!PyArg_ParseTuple(arguments, "O&d", to_pipeline, &pipeline, &seconds))
    return NULL;
  WITHOUT_GIL(event = pipeline_next_event(pipeline, seconds * G_USEC_PER_SEC));
  g_autofree char *text = event.text;
  if (!event.kind)
    Py_RETURN_NONE;
  return Py_BuildValue("slNN", event.kind, event.source, PyBool_FromLong(event.is_input),
                       api_text(text ? text : ""));
}

PyMethodDef api_pipeline_functions[] = {
    API_FUNCTION(new_pipeline), API_FUNCTION(close),         API_FUNCTION(wake),
    API_FUNCTION(has_ended),    API_FUNCTION(add_source),    API_FUNCTION(start_source),
    API_FUNCTION(end_source),   API_FUNCTION(remove_source), API_FUNCTION(source_is_live),
    API_FUNCTION(pull),         API_FUNCTION(next_event),    {NULL}};
