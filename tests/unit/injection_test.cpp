// The parts of `gputime run` that need no process.
#include "config/domain_list.hpp"
#include "config/values.hpp"
#include "intercept/injection/range_label.hpp"
#include "intercept/injection/step_counter.hpp"

#include <catch2/catch_test_macros.hpp>

#include <filesystem>
#include <random>

TEST_CASE("a range's name loses its counter, and no other number") {
  const auto is_parsed_as = [](std::string_view input, std::string_view name,
                               std::optional<std::int64_t> tag) {
    const auto label = gputime::intercept::injection::extract_counter(input);
    return label.name == name && label.tag == tag;
  };
  CHECK(is_parsed_as("step 17", "step", 17));
  CHECK(is_parsed_as("ProfilerStep#3", "ProfilerStep", 3));
  CHECK(is_parsed_as("train/BATCH = 007", "train/BATCH", 7));
  CHECK(is_parsed_as("iteration_0", "iteration", 0));
  CHECK(is_parsed_as("aten::add, seq = 3, op_id = 9, sizes = [[2]]", "aten::add", {}));
  CHECK(is_parsed_as("aten::empty, op_id = 9", "aten::empty", {}));
  for (const char* unchanged : {"", "7", " 7", "step", "step2", "layer 2", "step 1: load",
                                "step 1.5", "step 99999999999999999999"}) {
    CAPTURE(unchanged);
    CHECK(is_parsed_as(unchanged, unchanged, {}));
  }
}

TEST_CASE("a step is recognized by the last word of its name") {
  using gputime::intercept::injection::find_step_name;
  CHECK(find_step_name("train_step 3/100") == "train_step");
  CHECK(find_step_name("iteration7") == "iteration");
  for (const char* name :
       {"STEP", "ProfilerStep", "iter", "solver.iter", "outerIter", "minibatch", "frame"}) {
    CHECK(find_step_name(name) == name);
  }
  for (const char* name : {"", "17", "epoch 1", "writer", "steps", "step 1: load", "batch_norm"}) {
    CAPTURE(name);
    CHECK_FALSE(find_step_name(name));
  }
}

TEST_CASE("the warm-up ends once, when any name first exceeds the skipped number of calls") {
  using namespace gputime::intercept::injection;
  std::mt19937 random{1};
  for (int trial = 0; trial < 200; ++trial) {
    const std::uint64_t skipped_count = 1 + (random() % 8);
    step_counter counter{skipped_count};
    std::array<std::uint64_t, 3> call_counts{};
    bool has_ended = false;
    for (int call = 0; call < 20; ++call) {
      const std::size_t name_index = random() % call_counts.size();
      const bool is_end_expected = ++call_counts.at(name_index) > skipped_count && !has_ended;
      has_ended |= is_end_expected;
      const auto result = counter.count_step(std::to_string(name_index), step_kind::named);
      REQUIRE((result == step_counter::result::ended_warm_up) == is_end_expected);
      REQUIRE(counter.count_step("other", step_kind::outermost) == step_counter::result::unchanged);
    }
  }
}

TEST_CASE("a list of domains selects the same ones however it is typed") {
  using namespace gputime::config;
  const std::set<std::string> domains{"NCCL", "TSL", "default", "my solver"};
  for (const char* text : {"default,NCCL", "default, nccl", " default ,NCCL, ", "DEFAULT;NCCL",
                           "default NCCL", "default\tNCCL", "default\r\nNCCL\r\n", "'default,NCCL'",
                           R"("default", "NCCL")", "['default', 'NCCL']", "default,,NCCL,NCCL"}) {
    CAPTURE(text);
    const std::vector<std::string> items = parse_domain_list(text);
    for (const std::string& domain : domains) {
      CHECK(is_domain_selected(items, domain) == (domain == "default" || domain == "NCCL"));
    }
    CHECK(list_unknown_domains(items, domains).empty());
  }
  CHECK(is_domain_selected(parse_domain_list("TSL, My Solver"), "my solver"));
  CHECK(list_unknown_domains(parse_domain_list("my solver, your solver, TSL NCLL"), domains) ==
        std::vector<std::string>{"your solver", "NCLL"});
}

TEST_CASE("wide names become UTF-8") {
  std::mt19937 random{1};
  for (int trial = 0; trial < 2'000; ++trial) {
    const auto code = static_cast<char32_t>(1 + (random() % 0x10ffff >> random() % 16));
    if (code >= 0xd800 && code <= 0xdfff) continue;
    const std::string encoded =
        gputime::intercept::injection::to_utf8(std::wstring(1, static_cast<wchar_t>(code)));
    REQUIRE(encoded == std::filesystem::path{std::u32string(1, code)}.string());
  }
  CHECK(gputime::intercept::injection::to_utf8(std::wstring{0xd800, 0x110000}) == "\ufffd\ufffd");
}

TEST_CASE("any list of paths round-trips through GPUTIME_OUTPUT") {
  constexpr std::array parts{",", "\\", " ", ";", ":", "\n", "'", "a", ".txt", "stderr", "é"};
  std::mt19937 random{1};
  for (int trial = 0; trial < 500; ++trial) {
    std::vector<std::string> paths(1 + (random() % 3), "/");
    for (std::string& path : paths) {
      for (auto remaining = random() % 6; remaining > 0; --remaining)
        path += parts.at(random() % parts.size());
      path += ".json";
    }
    REQUIRE(gputime::config::parse_destination_list(
                gputime::config::format_destination_list(paths)) == paths);
  }
}
