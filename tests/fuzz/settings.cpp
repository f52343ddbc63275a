// Fuzzes the parsers of settings. Every destination that they accept must be valid for writing.
#include <gputime/detail/environment.hpp>

#include "config/values.hpp"
#include "output/destination.hpp"

#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  namespace config = gputime::config;
  const std::string_view text = gputime::detail::trim_setting_value({bytes, size});
  config::parse_percentage(text);
  config::parse_duration(text);
  for (const std::string& destination :
       config::parse_destination_list(text).value_or(std::vector<std::string>{})) {
    gputime::output::parse_destination(destination);
    if (gputime::output::expand_path(destination).find("{pid}") != std::string::npos) std::abort();
  }
  return 0;
}
