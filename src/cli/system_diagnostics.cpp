#include "cli/system_diagnostics.hpp"

#include <gputime/detail/cuda/device_prewarming.hpp>
#include <gputime/detail/environment.hpp>
#include <gputime/settings.hpp>

#include <fmt/format.h>

#include <array>

#include "analysis/findings/rules.hpp"
#include "cli/device_support.hpp"
#include "session/injection_api.hpp"
#include "session/system_monitor.hpp"

namespace gputime::cli {
namespace {

struct interfering_variable {
  const char* name;
  const char* effect;
  bool (*interferes)(std::string_view value);
};

bool is_set(std::string_view value) { return !value.empty(); }
bool is_one(std::string_view value) { return value == "1"; }
bool is_on(std::string_view value) { return detail::parse_switch(value).value_or(false); }
bool is_partial_share(std::string_view percent) { return is_set(percent) && percent != "100"; }

constexpr std::array<interfering_variable, 7> interfering_variables{{
    {"CUDA_LAUNCH_BLOCKING", "makes each launch wait for its kernel, so nothing overlaps", is_one},
    {"GPUTIME_SYNC", "makes each checked launch wait for its kernel, so nothing overlaps", is_on},
    {"CUDA_DEVICE_MAX_CONNECTIONS", "puts all streams in one queue, so they overlap less", is_one},
    {"CUDA_FORCE_PTX_JIT", "compiles each kernel when it is loaded, and may change it", is_one},
    {"CUDA_CACHE_DISABLE", "makes every run compile its PTX again", is_one},
    {"CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", "leaves a program only part of the GPU",
     is_partial_share},
    {"CUDA_INJECTION64_PATH", "loads a profiler into every CUDA program", is_set},
}};

void check_variables(std::vector<finding>& findings) {
  for (const auto& [name, effect, interferes] : interfering_variables) {
    const std::string_view value = detail::get_environment_value(name);
    if (!interferes(value)) continue;
    findings.push_back(
        {"environment", {}, fmt::format("{}={} {}. Unset it when timing.", name, value, effect)});
  }
}

void open_and_calibrate(device_diagnostics& device) {
  detail::lap_timer timer;
  CUcontext handle = nullptr;
  const CUresult status = detail::get_driver().retain_primary_context(&handle, device.info.ordinal);
  detail::context* const context = detail::context::from_handle(handle);
  if (context == nullptr) {
    device.problem = describe_driver_error(status, device.info.ordinal);
    return;
  }
  device.context_init_time = timer.record_lap();
  try {
    detail::calibrate_context(*context);
    device.calibration_time = timer.record_lap();
    device.correction = *context->get_calibration();
  } catch (const error& failure) {
    device.problem =
        fmt::format("Times will be upper bounds. Calibration failed: {}", failure.what());
  }
}

/// Applies a profile's "shared-gpu" and "throttled" rules, as if a run had used every device.
void check_devices(const session::system_monitor& monitor, std::vector<finding>& findings) {
  profile observed;
  monitor.describe(observed);
  observed.environment = {};
  analysis::analysis_context analysis_input{observed};
  for (const device_profile& device : observed.devices)
    analysis_input.timed_devices.push_back(&device);
  for (const auto& candidate : analysis::check_shared_gpu(analysis_input)) {
    findings.push_back({"shared-gpu", {}, candidate.message});
  }
  for (const auto& candidate : analysis::check_throttled(analysis_input)) {
    findings.push_back({"throttled", {}, candidate.message});
  }
}

/// Must run last, because attaching CUPTI changes the cost of a launch.
void check_cupti(std::vector<finding>& findings) {
  settings configuration;
  configuration.clock = gpu_clock::cupti;
  configuration.output.clear();
  configure(configuration);
  session::attach_to_program(false);
  const std::string refusal_reason = snapshot().cupti_refused;
  if (refusal_reason.empty()) return;
  findings.push_back({"no-cupti",
                      {},
                      "gputime run and GPUTIME_CLOCK=cupti cannot trace kernels on this system: " +
                          refusal_reason});
}

}  // namespace

system_diagnostics collect_diagnostics() {
  system_diagnostics result;
  check_variables(result.findings);
  detail::lap_timer timer;
  result.problem = initialize_driver();
  if (!result.problem.empty()) return result;
  result.driver_init_time = timer.record_lap();

  session::system_monitor monitor;
  monitor.sample_baselines();
  for (const device_info& info : devices()) {
    device_diagnostics& device = result.devices.emplace_back();
    device.info = info;
    open_and_calibrate(device);
  }
  monitor.sample_devices({});
  check_devices(monitor, result.findings);
  check_cupti(result.findings);
  return result;
}

}  // namespace gputime::cli
