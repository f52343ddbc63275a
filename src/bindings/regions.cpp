// C has no scopes, so an end finds its region by name.
#include <fmt/format.h>

#include <atomic>
#include <cstdio>

#include "bindings/thread_state.hpp"
#include "support/numbers.hpp"
#include "support/text.hpp"

namespace gputime::bindings {
namespace {

// Far above `core::max_depth`. It bounds memory in a loop that never ends its region.
constexpr std::size_t max_open_regions = 4'096;

/// Few callers check a region's status, so the process's first error is also printed on stderr.
gputime_status report_usage_error(gputime_status status, const std::string& message) {
  static std::atomic<bool> is_logged{false};
  if (!is_logged.exchange(true)) {
    const std::string line = fmt::format("gputime: {} Later errors are not printed.\n", message);
    static_cast<void>(std::fputs(line.c_str(), stderr));
  }
  return set_error(status, message);
}

gputime_status report_null_name() {
  return report_usage_error(gputime_bad_argument, "A region's name is null.");
}

std::string quote_name(std::string_view name) {
  constexpr std::size_t max_quoted_bytes = 200;
  return '"' + support::escape_text(name.substr(0, max_quoted_bytes)) +
         (name.size() > max_quoted_bytes ? "...\"" : "\"");
}

gputime_status end_region(std::string_view name) {
  thread_state& state = get_thread_state();
  const std::size_t depth = state.depth;
  std::size_t match_depth = depth;
  while (match_depth > 0 && state.regions[match_depth - 1].name != name) --match_depth;

  while (match_depth > 0 && state.depth >= match_depth) {
    if (detail::frame* open = state.regions[--state.depth].frame) detail::close_region(*open);
  }
  if (match_depth > 0 && match_depth == depth) return gputime_ok;

  const std::string innermost = depth > 0 ? quote_name(state.regions[depth - 1].name) : "none";
  return report_usage_error(
      gputime_mismatch,
      match_depth > 0 ? fmt::format("Region {} was still open at the end of {}, and ended with it.",
                                    innermost, quote_name(name))
                      : fmt::format("Region {} cannot end, as it is not open on this thread. "
                                    "Innermost open region: {}.",
                                    quote_name(name), innermost));
}

template <class Action>
gputime_status invoke_on_innermost_region(Action action) noexcept {
  return catch_exceptions([&] {
    const thread_state& state = get_thread_state();
    if (state.depth == 0) {
      return report_usage_error(gputime_mismatch,
                                "This thread has no open region to stop, tag or add to.");
    }
    if (detail::frame* open = state.regions[state.depth - 1].frame) action(*open);
    return gputime_ok;
  });
}

}  // namespace

gputime_status begin_region(const char* name, std::size_t length, cudaStream_t stream,
                            const detail::translation_unit_info* source) noexcept {
  return catch_exceptions([&] {
    if (name == nullptr) return report_null_name();
    thread_state& state = get_thread_state();
    if (state.depth == max_open_regions) {
      return report_usage_error(
          gputime_too_deep,
          fmt::format("Region {} cannot begin, as this thread has {} open. Is an end missing?",
                      quote_name({name, length}), support::format_count(state.depth)));
    }
    if (state.depth == state.regions.size()) state.regions.emplace_back();
    named_region& region = state.regions[state.depth];
    region.name.assign(name, length);
    region.frame = detail::open_region(region.name, stream, source);
    ++state.depth;
    return gputime_ok;
  });
}

}  // namespace gputime::bindings

gputime_status gputime_begin_host_n(const char* name, size_t length) {
  return gputime::bindings::begin_region(name, length, nullptr, nullptr);
}

gputime_status gputime_end_n(const char* name, size_t length) {
  using namespace gputime::bindings;
  return catch_exceptions(
      [=] { return name != nullptr ? end_region({name, length}) : report_null_name(); });
}

gputime_status gputime_stop_innermost() {
  return gputime::bindings::invoke_on_innermost_region(gputime::detail::stop_region);
}

gputime_status gputime_tag_innermost(int64_t number) {
  return gputime::bindings::invoke_on_innermost_region(
      [=](auto& open) { gputime::detail::tag_region(open, number); });
}

gputime_status gputime_declare_innermost(double bytes, double flops) {
  return gputime::bindings::invoke_on_innermost_region(
      [=](auto& open) { gputime::detail::add_region_work(open, bytes, flops); });
}
