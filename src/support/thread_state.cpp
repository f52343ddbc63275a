#include "support/thread_state.hpp"

#include <fmt/format.h>
#include <pthread.h>

#include <array>
#include <fstream>

namespace gputime::support {

bool is_thread_sleeping(std::uint64_t thread_id) {
  std::string fields;  // "id (name) state ...", where the name may contain any character.
  std::getline(std::ifstream{fmt::format("/proc/self/task/{}/stat", thread_id)}, fields, '\0');
  return fields.substr(fields.rfind(')') + 1).starts_with(" S");
}

std::string get_thread_name() {
  std::array<char, 16> name{};
  pthread_getname_np(pthread_self(), name.data(), name.size());
  return name.data();
}

}  // namespace gputime::support
