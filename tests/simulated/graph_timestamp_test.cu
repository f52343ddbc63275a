// Calibration of the timestamp kernels that time regions inside CUDA graphs.
#include <gputime/gputime.hpp>
#include <simulator/sim.hpp>
#include <support/assertions.hpp>

using namespace std::chrono_literals;

TEST_CASE("graph timestamp calibration is unaffected by a host with slow graph launches") {
  sim::get_device_config(1).timing.launch_cost_per_node = 2us;
  gputime::settings settings = gputime::current_settings();
  settings.graphs = true;
  gputime::configure(settings);
  REQUIRE(gputime::prewarm_devices({0, 1}).ok());

  const gputime::profile profile = gputime::snapshot();
  const gputime::graph_calibration default_host = profile.devices.at(0).graph_correction.value();
  const gputime::graph_calibration slow_host = profile.devices.at(1).graph_correction.value();
  CHECK(slow_host.alone.pair == test::approx_duration{default_host.alone.pair, 20ns});
  CHECK(slow_host.abutting.pair == test::approx_duration{default_host.abutting.pair, 20ns});
  CHECK(default_host.abutting.pair < default_host.alone.pair);
}
