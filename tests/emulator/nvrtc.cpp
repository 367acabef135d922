// An NVRTC whose "cubin" is a shared object for the host.
#include <dlfcn.h>
#include <nvrtc.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <vector>

#include "faults.h"

namespace fs = std::filesystem;

struct _nvrtcProgram {
  std::string source, log, binary;
};

namespace {

std::string read_file(const fs::path &path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

std::string quote(const std::string &word) {
  std::string quoted = "'";
  for (char c : word)
    quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

fs::path own_file() {
  Dl_info library;
  dladdr(reinterpret_cast<void *>(own_file), &library);
  return fs::absolute(library.dli_fname);
}

fs::path own_folder() {
  return own_file().parent_path();
}

// No real NVRTC has the usual versions, so caches of compiled kernels never mix them up.
struct Identity {
  int major = 12, minor = dlsym(RTLD_DEFAULT, "__asan_init") ? 98 : 99, oldest_architecture = 70;
  bool is_posing = static_cast<bool>(std::ifstream(own_file().string() + ".identity") >> major >>
                                     minor >> oldest_architecture);

  std::vector<int> architectures() const {
    std::vector<int> known;
    for (int architecture : {70, 75, 80, 86, 89, 90})
      if (architecture >= oldest_architecture)
        known.push_back(architecture);
    return known;
  }
};

// An EMULATE_KERNEL line for the last word before each kernel's parameters.
std::string exports(const std::string &source) {
  std::string lines = "\n";
  for (size_t at = 0; (at = source.find("__global__ void", at)) != std::string::npos; at++) {
    size_t open = source.rfind('(', source.find('{', at));
    size_t last = source.find_last_not_of(" \n", open - 1);
    size_t first = source.find_last_of(" \n)", last) + 1;
    lines += "EMULATE_KERNEL(" + source.substr(first, last + 1 - first) + ")\n";
  }
  return lines;
}

std::string compiler_command(int n_options, const char *const *options) {
  std::string command = "g++ -std=c++17 -O1 -g1 -w -march=native -ffp-contract=off -fwrapv"
                        " -fno-strict-aliasing -fno-math-errno -fno-gnu-unique -fvisibility=hidden"
                        " -shared -fPIC -fsanitize=alignment,bounds -fno-sanitize-recover=all";
  if (dlsym(RTLD_DEFAULT, "__asan_init"))
    command += " -fsanitize=address";
  for (int i = 0; i < n_options; i++)
    if (strncmp(options[i], "-D", 2) == 0)
      command += " " + quote(options[i]);
  return command;
}

// Leaves STEM.cpp beside STEM.so, for sanitizers' and debuggers' line numbers.
bool compile(nvrtcProgram program, const std::string &command, const std::string &stem) {
  std::string scratch = stem + "." + std::to_string(gettid());
  std::error_code error;
  std::ofstream(scratch) << program->source << exports(program->source);
  fs::rename(scratch, stem + ".cpp", error);
  std::string line = "env -u LD_PRELOAD -u LD_LIBRARY_PATH " + command + " -include " +
                     quote(own_folder() / "device.h") + " " + quote(stem + ".cpp") + " -o " +
                     quote(scratch) + " 2>&1";
  FILE *messages = popen(line.c_str(), "r");
  if (!messages)
    return false;
  for (int c; (c = fgetc(messages)) != EOF;)
    program->log += static_cast<char>(c);
  pclose(messages);
  fs::rename(scratch, stem + ".so", error);
  return fs::exists(stem + ".so", error);
}

bool compile_fails() {
  static std::mutex turn;
  std::lock_guard guard(turn);
  return emulator::told_to_fail("nvrtcCompileProgram");
}

} // namespace

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int n_options, const char *const *options) {
  if (compile_fails()) {
    program->log = "error: the emulator was told to fail this compilation";
    return NVRTC_ERROR_COMPILATION;
  }
  if (Identity identity; identity.is_posing)
    fprintf(stderr, "CUDA emulator: NVRTC %d.%d compiles with %s\n", identity.major, identity.minor,
            n_options ? options[0] : "");
  std::string command = compiler_command(n_options, options), key = command + program->source;
  for (const char *header : {"abi.h", "device.h", "device-math.h", "device-matrix.h"})
    key += read_file(own_folder() / header);
  const char *chosen = getenv("CUDA_EMULATOR_CACHE");
  fs::path cache = chosen ? chosen : own_folder() / "kernels";
  std::error_code error;
  fs::create_directories(cache, error);
  std::string stem = cache / std::to_string(std::hash<std::string>()(key));
  if (!fs::exists(stem + ".so", error) && !compile(program, command, stem))
    return NVRTC_ERROR_COMPILATION;
  program->binary = read_file(stem + ".so");
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcVersion(int *major, int *minor) {
  *major = Identity().major;
  *minor = Identity().minor;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetNumSupportedArchs(int *count) {
  *count = static_cast<int>(Identity().architectures().size());
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int *architectures) {
  for (int architecture : Identity().architectures())
    *architectures++ = architecture;
  return NVRTC_SUCCESS;
}

const char *nvrtcGetErrorString(nvrtcResult result) {
  return result == NVRTC_SUCCESS             ? "NVRTC_SUCCESS"
         : result == NVRTC_ERROR_COMPILATION ? "NVRTC_ERROR_COMPILATION"
                                             : "NVRTC_ERROR_INVALID_PROGRAM";
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *program, const char *source, const char *, int,
                               const char *const *, const char *const *) {
  *program = new _nvrtcProgram{source, "", ""};
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *program) {
  delete *program;
  *program = nullptr;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t *size) {
  *size = program->log.size() + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char *log) {
  memcpy(log, program->log.c_str(), program->log.size() + 1);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t *size) {
  *size = program->binary.size();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char *cubin) {
  program->binary.copy(cubin, program->binary.size());
  return NVRTC_SUCCESS;
}

// Only our own kernels get "PTX", so that nvcodec leaves out its converters, which need texture
// units.
nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t *size) {
  bool is_ours = program->source.find("N_BUFFERS") != std::string::npos;
  return is_ours ? nvrtcGetCUBINSize(program, size) : NVRTC_ERROR_INVALID_PROGRAM;
}

nvrtcResult nvrtcGetPTX(nvrtcProgram program, char *ptx) {
  return nvrtcGetCUBIN(program, ptx);
}
