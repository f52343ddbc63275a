#include "analysis/profile_tree.hpp"
#include "output/shares.hpp"
#include "output/table/table.hpp"
#include "timed_regions.hpp"

#include <gputime/merge.hpp>

#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>

#include <cmath>
#include <random>

namespace warm_up_test {
namespace {

using namespace gputime;
using namespace unit_test;

/// @return A region of `call_count` calls, whose first is `warm_up_ns` longer than the others.
region make_cold_region(std::vector<std::string> path, double call_time_ns, std::size_t call_count,
                        double warm_up_ns) {
  std::vector<double> times_ns(call_count, call_time_ns);
  times_ns[0] += warm_up_ns;
  return make_timed_region(std::move(path), times_ns);
}

/// "norm" has 4% of the steady state, and 44% of the total.
profile make_cold_profile() {
  return make_profile({make_cold_region({"step"}, 1e7, 100, 7.15e8),
                       make_cold_region({"step", "norm"}, 4e5, 100, 7.15e8),
                       make_cold_region({"step", "gemm"}, 9e6, 100, 0)});
}

/// @return The share of `data.regions[index]` in its parent's GPU time, or -1 if it has none.
double get_share(const profile& data, std::size_t index) {
  const analysis::profile_tree tree{data};
  const auto share =
      output::compute_share_of_parent(tree.get_nodes().at(index), output::time_domain::gpu);
  return share ? share->value : -1;
}

auto is_near(double expected) { return Catch::Approx(expected).margin(0.003); }

}  // namespace

TEST_CASE("shares leave out a slow first call, and the table marks where it is") {
  const profile data = make_cold_profile();
  CHECK(get_share(data, 1) == is_near(0.04));
  CHECK(get_share(data, 2) == is_near(0.9));
  const auto lines = split_lines(output::format_table(data, false));
  CHECK((contains(lines.at(5), "°") && contains(lines.at(5), "755 ms") &&
         contains(lines.at(5), " 4.0%")));
  CHECK_FALSE(contains(lines.at(6), "°"));
  CHECK(lines.at(7).ends_with("60.0 ms   6.0%"));
  CHECK(lines.back().starts_with("° "));
}

TEST_CASE("a child's warm-up is left out of a parent that has one call") {
  profile data = make_cold_profile();
  data.regions[0] = make_timed_region({"step"}, {1.715e9});
  CHECK(get_share(data, 1) == is_near(0.04));
}

TEST_CASE("a child that ran only during its parent's warm-up has no share") {
  profile data = make_cold_profile();
  data.regions[1] = make_timed_region({"step", "compile"}, {7.15e8});
  data.regions.insert(data.regions.begin() + 2,
                      make_timed_region({"step", "compile", "tune"}, {1.43e8}));
  CHECK(get_share(data, 1) == -1);
  CHECK(get_share(data, 2) == is_near(0.2));
  CHECK(get_share(data, 3) == is_near(0.9));
}

TEST_CASE("every slow call of a child inside its parent's first call is warm-up") {
  profile data = make_cold_profile();
  std::vector<double> times_ns(400, 1e5);
  times_ns[1] += 4e8;
  times_ns[3] += 3.15e8;
  data.regions[1] = make_timed_region({"step", "layer"}, times_ns);
  CHECK(get_share(data, 1) == is_near(0.04));
}

TEST_CASE("a slow later call, or a first call as slow as others, is not warm-up") {
  std::vector<double> times_ns(100, 1e6);
  times_ns[50] = 1e8;
  SECTION("a stall") {}
  SECTION("every tenth call is large") {
    for (std::size_t i = 0; i < times_ns.size(); i += 10) times_ns[i] = 1e8;
  }
  const profile data = make_profile(
      {make_timed_region({"solve"}, {2e9}), make_timed_region({"solve", "step"}, times_ns)});
  CHECK(get_share(data, 1) == Catch::Approx(data.regions[1].gpu->total.count() / 2e9));
  CHECK_FALSE(contains(output::format_table(data, false), "°"));
}

TEST_CASE("the first call of each rank is warm-up") {
  std::vector<profile> ranks(4, make_cold_profile());
  for (int i = 0; i < 4; ++i) ranks[static_cast<std::size_t>(i)].environment.rank = i;
  CHECK(get_share(merge(ranks), 1) == is_near(0.04));
}

TEST_CASE("the first call of another thread is warm-up") {
  profile data = make_cold_profile();
  for (const std::size_t index : {0U, 1U}) {
    std::vector<double> times_ns(100, index == 0 ? 1e7 : 4e5);
    times_ns[0] += 3e8;
    times_ns[50] += 3e8;
    region& cold_region = data.regions[index];
    cold_region = make_timed_region(cold_region.path, times_ns);
    // The accumulator leaves the first call of each thread out of this list.
    cold_region.gpu->slowest.erase(cold_region.gpu->slowest.begin());
  }
  CHECK(get_share(data, 1) == is_near(0.04));
}

TEST_CASE("an operation's share leaves out its own warm-up and its region's") {
  profile data = make_profile({make_cold_region({"step"}, 1e6, 100, 5e8)});
  data.regions[0].operations = {make_kernel("relax", 6e5, 100), make_kernel("scale", 3e5, 100)};
  operation& relax = data.regions[0].operations[0];
  SECTION("the GPU was idle during the warm-up") {}
  SECTION("one kernel was slow, as on a first touch of managed memory") {
    relax.total += duration{5e8};
    relax.max = duration{5.006e8};
  }
  const analysis::profile_tree tree{data};
  const auto share = output::compute_share_of_region(relax, tree.get_nodes()[0]);
  CHECK(share.value().value == is_near(0.6));
  CHECK(share.value().qualifier == output::value_qualifier::measured);
}

TEST_CASE("the shares of sequential children never exceed their parent, wherever warm-up is") {
  std::mt19937 engine{5};
  const auto generate_time = [&](double max_ns) {
    return std::uniform_real_distribution{max_ns / 2, max_ns}(engine);
  };
  for (int round = 0; round < 100; ++round) {
    CAPTURE(round);
    std::vector<double> parent_times_ns(1 + engine() % 30, 1e4);
    profile data = make_profile({region{}});
    for (int child = 0; child < 3; ++child) {
      const std::size_t calls_per_step = 1 + engine() % 20;
      const double cold_call_ns = std::pow(10.0, 5 + engine() % 4);
      std::vector<double> times_ns(calls_per_step *
                                   (engine() % 4 == 0 ? 1 : parent_times_ns.size()));
      for (std::size_t i = 0; i < times_ns.size(); ++i) {
        times_ns[i] = generate_time(i < calls_per_step && engine() % 2 == 0 ? cold_call_ns : 1e5);
        parent_times_ns[i / calls_per_step] += times_ns[i];
      }
      data.regions.push_back(make_timed_region({"step", std::to_string(child)}, times_ns));
    }
    data.regions[0] = make_timed_region({"step"}, parent_times_ns);
    double share_sum = 0;
    for (std::size_t i = 1; i <= 3; ++i) share_sum += std::max(get_share(data, i), 0.0);
    CHECK(share_sum <= 1 + 1e-9);
  }
}

}  // namespace warm_up_test
