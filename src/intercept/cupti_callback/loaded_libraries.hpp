#pragma once

#include <link.h>

#include <cstddef>
#include <string>
#include <vector>

namespace gputime::intercept::cupti_callback {

inline std::vector<std::string> get_loaded_library_paths() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t, void* list) {
        if (object->dlpi_name != nullptr) {
          static_cast<std::vector<std::string>*>(list)->emplace_back(object->dlpi_name);
        }
        return 0;
      },
      &paths);
  return paths;
}

}  // namespace gputime::intercept::cupti_callback
