// The environment's switches. They are read at each call, so a test can change them as it runs.
#pragma once

#include <cstdlib>
#include <sstream>
#include <string>

namespace emulator {

inline long setting(const char *name, long otherwise) {
  const char *value = getenv(name);
  return value && *value ? strtol(value, nullptr, 10) : otherwise;
}

// CUDA_EMULATOR_FAIL lists starts of function names. "NAME:N" lets N more calls succeed first.
// Callers take turns.
inline bool told_to_fail(const std::string &function) {
  static std::string counted_list;
  static long calls;
  const char *list = getenv("CUDA_EMULATOR_FAIL");
  if (counted_list != (list ? list : "")) {
    counted_list = list ? list : "";
    calls = 0;
  }
  if (counted_list.empty())
    return false;
  std::istringstream entries(counted_list);
  for (std::string entry; getline(entries, entry, ',');) {
    size_t colon = entry.find(':');
    if (function.rfind(entry.substr(0, colon), 0) == 0)
      return colon == std::string::npos || calls++ >= strtol(&entry[colon + 1], nullptr, 10);
  }
  return false;
}

} // namespace emulator
