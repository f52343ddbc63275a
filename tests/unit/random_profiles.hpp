#pragma once

#include "profile_builders.hpp"

#include <array>
#include <random>

namespace unit_test {

/// Generates profiles with control characters, markup and invalid UTF-8 in their names, and with
/// every optional member. The sequence depends only on `seed`.
class random_profile_generator {
 public:
  explicit random_profile_generator(unsigned seed) : engine_{seed} {}

  gputime::profile next() {
    gputime::profile result = make_profile({}, static_cast<int>(generate_random_below(4)));
    for (auto& device : result.devices) {
      device.name = generate_name();
      device.peak_bandwidth = 1e9;
    }
    result.findings.push_back(
        {generate_name(), {generate_name(), generate_name()}, generate_name() + generate_name()});
    std::vector<std::string> path;
    for (auto remaining_count = generate_random_below(40); remaining_count > 0; --remaining_count) {
      if (generate_random_below(6) == 0) path.resize(generate_random_below(path.size() + 1));
      path.push_back(generate_name());
      result.regions.push_back(generate_region(path));
    }
    return result;
  }

 private:
  std::uint64_t generate_random_below(std::uint64_t limit) { return engine_() % limit; }
  std::uint64_t random_magnitude(std::uint64_t bits) {
    return engine_() >> (63 - generate_random_below(bits));
  }

  std::string generate_name() {
    constexpr std::array pieces{"step",      " ",        "計算",   "e\u0301", "🚀",
                                "\x1b[31m",  "\n",       "\"",     "\\",      "\xe2\x80\xae",
                                "\xff",      "\xe2\x82", "\u009b", "\u200d",  "{}%s",
                                "</script>", "<!--",     ",",      "=",       "\xed\xa0\x80"};
    std::string text;
    for (auto remaining_count = random_magnitude(6); remaining_count > 0; --remaining_count)
      text += pieces[generate_random_below(pieces.size())];
    return generate_random_below(20) == 0 ? text + '\0' : text;
  }

  gputime::operation generate_operation() {
    gputime::operation result = make_kernel(
        generate_name(), static_cast<double>(random_magnitude(30)), 1 + random_magnitude(32));
    result.kind = static_cast<gputime::operation_kind>(generate_random_below(3));
    for (auto& size : result.shape->grid) size = static_cast<std::uint32_t>(random_magnitude(32));
    if (result.kind != gputime::operation_kind::kernel) {
      result.shape.reset();
      result.bytes = random_magnitude(50);
    }
    return result;
  }

  gputime::region generate_region(const std::vector<std::string>& path) {
    gputime::region result = make_region(path, static_cast<double>(random_magnitude(40)) / 3,
                                         1 + random_magnitude(14), generate_random_below(2));
    result.calls += random_magnitude(50);
    result.kind = static_cast<gputime::region_kind>(generate_random_below(3));
    result.overlaps = generate_random_below(4) == 0;
    if (generate_random_below(2) == 0)
      result.gpu->upper_bound = {true, true, true, true, true, true, true};
    if (generate_random_below(3) == 0) result.gpu->at_least = {};
    if (generate_random_below(3) == 0)
      result.gpu->bytes = {static_cast<double>(random_magnitude(60)), 1, result.gpu->min};
    if (generate_random_below(5) == 0) result.gpu.reset();
    if (generate_random_below(5) == 0) result.estimated_gpu = {duration{1e12}, duration{1e9}};
    if (generate_random_below(3) == 0)
      add_untimed_calls(result, static_cast<gputime::untimed_cause>(generate_random_below(9)),
                        random_magnitude(3));
    if (generate_random_below(5) == 0) result.failed = random_magnitude(40);
    result.calls += result.failed + result.untimed;
    result.error = generate_name();
    for (auto remaining_count = generate_random_below(3) == 0 ? generate_random_below(8) : 0;
         remaining_count > 0; --remaining_count) {
      result.busy = duration{static_cast<double>(random_magnitude(40))};
      result.backend = gputime::backend_kind::cupti_activity;
      result.operations.push_back(generate_operation());
    }
    if (!result.gpu) result.backend = gputime::backend_kind::none;
    return result;
  }

  std::mt19937_64 engine_;
};

}  // namespace unit_test
