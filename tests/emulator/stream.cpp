// Streams, events and graphs.
#include <chrono>

#include "driver.h"

using namespace emulator;

struct CUgraph_st {
  std::vector<Work> steps;
};

struct CUgraphExec_st : CUgraph_st {};

struct CUstream_st {
  CUcontext context;
  bool blocking; // takes turns with the default stream
  std::deque<Work> pending;
  size_t started = 0;
  std::unique_ptr<CUgraph_st> capture;
  CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
};

namespace {

using Stream = std::shared_ptr<CUstream_st>;
using Clock = std::chrono::steady_clock;

// Real queues are finite too.
constexpr size_t kMaxPending = 256;
auto &streams = *new std::map<CUstream, Stream>;

thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

// All the work that a stream has been given so far.
struct Mark {
  Mark() = default;
  explicit Mark(const Stream &of) : stream(of), count(of->started + of->pending.size()) {}
  bool reached() const {
    return !stream || stream->started >= count;
  }
  void reach() const {
    while (!reached()) {
      Work work = std::move(stream->pending.front());
      stream->pending.pop_front();
      stream->started++;
      work();
    }
  }
  Stream stream;
  size_t count = 0;
};

Stream find(CUstream handle) {
  bool is_default = !handle || handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD;
  auto found = streams.find(is_default ? current_context()->default_stream : handle);
  return found == streams.end() ? nullptr : found->second;
}

CUresult refuse_dead_stream() {
  return refuse(CUDA_ERROR_INVALID_HANDLE, "there is no such stream");
}

void order_against_default_stream(const Stream &stream) {
  CUstream special = stream->context->default_stream;
  for (auto &[handle, other] : streams)
    if (other != stream && other->context == stream->context && !other->pending.empty() &&
        other->blocking && stream->blocking && (handle == special || stream.get() == special))
      stream->pending.emplace_back([mark = Mark(other)] { mark.reach(); });
}

// Says "not yet" once, so that callers meet both answers and polling ends.
CUresult poll(const Mark &mark) {
  bool reached = mark.reached();
  mark.reach();
  return reached ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

} // namespace

struct CUevent_st {
  Mark mark;
  std::shared_ptr<Clock::time_point> time;
};

CUstream emulator::new_stream(CUcontext context, bool blocking) {
  auto stream = std::make_shared<CUstream_st>(CUstream_st{context, blocking});
  streams[stream.get()] = stream;
  return stream.get();
}

void emulator::free_streams_of(CUcontext context) {
  for (auto at = streams.begin(); at != streams.end();)
    at = at->second->context == context ? streams.erase(at) : std::next(at);
}

CUresult emulator::enqueue(CUstream handle, Work work) {
  Stream stream = find(handle);
  if (!stream)
    return refuse_dead_stream();
  if (stream->capture) {
    stream->capture->steps.push_back(std::move(work));
    return CUDA_SUCCESS;
  }
  if (stream->pending.size() >= kMaxPending)
    Mark(stream).reach();
  order_against_default_stream(stream);
  stream->pending.push_back(std::move(work));
  return CUDA_SUCCESS;
}

CUresult emulator::finish_stream(CUstream handle) {
  Stream stream = find(handle);
  if (!stream)
    return refuse_dead_stream();
  if (stream->capture)
    return refuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "waited for a stream during its capture");
  for (auto &[unused, other] : streams)
    if (other->capture && other->capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
        capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL)
      return refuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "waited during a global capture");
  order_against_default_stream(stream);
  Mark(stream).reach();
  return stream->context->fault;
}

void emulator::finish_all_streams() {
  for (auto &[handle, stream] : streams)
    Mark(stream).reach();
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
  ENTER(kContext);
  *stream = new_stream(current_context(), !(flags & CU_STREAM_NON_BLOCKING));
  return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) {
  ENTER(kContext);
  CUresult result = finish_stream(stream);
  streams.erase(stream);
  return result;
}

CUresult cuStreamGetFlags(CUstream handle, unsigned *flags) {
  ENTER(kContext);
  Stream stream = find(handle);
  if (!stream)
    return refuse_dead_stream();
  *flags = stream->blocking ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING;
  return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
  ENTER(kContext);
  return finish_stream(stream);
}

CUresult cuStreamQuery(CUstream handle) {
  ENTER(kContext);
  Stream stream = find(handle);
  return stream ? poll(Mark(stream)) : refuse_dead_stream();
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data) {
  ENTER(kContext);
  return enqueue(stream, [=] { function(data); });
}

CUresult cuEventCreate(CUevent *event, unsigned) {
  ENTER(kContext);
  *event = new CUevent_st;
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
  ENTER(kInit);
  delete event;
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  ENTER(kContext);
  auto time = std::make_shared<Clock::time_point>();
  CUresult result = enqueue(stream, [time] { *time = Clock::now(); });
  if (!result)
    *event = {Mark(find(stream)), time};
  return result;
}

CUresult cuEventQuery(CUevent event) {
  ENTER(kInit);
  return poll(event->mark);
}

CUresult cuEventSynchronize(CUevent event) {
  ENTER(kInit);
  event->mark.reach();
  return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
  ENTER(kContext);
  return enqueue(stream, [mark = event->mark] { mark.reach(); });
}

#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
  ENTER(kInit);
  if (!start->time || !end->time || !start->mark.reached() || !end->mark.reached())
    return CUDA_ERROR_NOT_READY;
  *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
  return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
  std::swap(*mode, capture_mode);
  return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
  ENTER(kContext);
  if (!streams.count(handle))
    return refuse_dead_stream();
  handle->capture_mode = mode;
  handle->capture = std::make_unique<CUgraph_st>();
  return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph *graph) {
  ENTER(kContext);
  if (!streams.count(handle))
    return refuse_dead_stream();
  *graph = handle->capture.release();
  return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph, unsigned long long) {
  *executable = new CUgraphExec_st{*graph};
  return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  ENTER(kContext);
  return enqueue(stream, [steps = executable->steps] {
    for (const Work &step : steps)
      step();
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  delete graph;
  return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  delete executable;
  return CUDA_SUCCESS;
}

// Older GStreamer asks for the first versions of these.
#undef cuStreamDestroy
#undef cuEventDestroy
extern "C" CUresult cuStreamDestroy(CUstream stream) {
  return cuStreamDestroy_v2(stream);
}
extern "C" CUresult cuEventDestroy(CUevent event) {
  return cuEventDestroy_v2(event);
}
