// Every writer and finding rule must handle any profile that the reader accepts, and the profile
// must survive a round trip through the saved format.
#include <gputime/error.hpp>
#include <gputime/merge.hpp>

#include "analysis/compare/comparability.hpp"
#include "analysis/compare/compare.hpp"
#include "analysis/findings/findings.hpp"
#include "output/destination.hpp"
#include "output/json/json.hpp"

#include <array>
#include <cstdlib>
#include <random>

namespace {

using gputime::profile;

std::string write_to_string(const profile& data, const char* file_name) {
  std::string text;
  gputime::output::parse_destination(file_name).format->write(
      data, [&](std::string_view chunk) { text += chunk; });
  return text;
}

void run_writers_and_analysis(const profile& data) {
  for (const char* file_name : {"a.txt", "a.csv", "a.html"}) write_to_string(data, file_name);
  if (data.timeline) write_to_string(data, "a.trace.json");
  gputime::analysis::compute_findings(data);
}

}  // namespace

extern "C" std::size_t LLVMFuzzerMutate(char* bytes, std::size_t size, std::size_t max_size);

/// Byte mutations mostly break the JSON syntax, so half the mutations replace a number with an
/// extreme value instead.
extern "C" std::size_t LLVMFuzzerCustomMutator(char* bytes, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
  constexpr std::array extremes{"0",
                                "-1",
                                "1",
                                "null",
                                "1e-320",
                                "1e24",
                                "-1e24",
                                "1e308",
                                "1023",
                                "2147483647",
                                "4294967295",
                                "9223372036854775807",
                                "18446744073709551615"};
  std::minstd_rand engine{seed};
  std::string text{bytes, size};
  const std::size_t start =
      text.find_first_of("0123456789", text.find_first_of(":,", engine() % (size + 1)));
  if (start == std::string::npos || engine() % 2 == 0)
    return LLVMFuzzerMutate(bytes, size, max_size);
  text.replace(start, text.find_first_not_of("0123456789.e+-", start) - start,
               extremes.at(engine() % extremes.size()));
  return text.copy(bytes, max_size);
}

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  profile data;
  profile merged;
  try {
    data = gputime::output::read_json({bytes, size}, "input");
    // A merged profile can be merged with its copy only if they do not list their members.
    profile part = data;
    if (part.ranks) part.ranks = {part.ranks->count, part.ranks->findings};
    merged = gputime::merge({part, part});
    if (data.ranks) gputime::merge({data});
  } catch (const gputime::error&) {
    return 0;
  }
  const std::string saved = write_to_string(data, "a.json");
  if (write_to_string(gputime::output::read_json(saved, "saved"), "a.json") != saved) std::abort();
  run_writers_and_analysis(data);
  run_writers_and_analysis(merged);
  gputime::analysis::compare_profiles(data, merged, 0.05);
  gputime::analysis::find_comparison_errors(data, merged, false);
  gputime::analysis::find_comparison_caveats(data, merged);
  return 0;
}
