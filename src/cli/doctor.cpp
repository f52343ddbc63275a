#include <gputime/detail/format_duration.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "cli/commands.hpp"
#include "cli/device_support.hpp"
#include "cli/system_diagnostics.hpp"
#include "support/text.hpp"

namespace gputime::cli {
namespace {

using detail::format_duration;

bool is_healthy(const system_diagnostics& diagnostics) {
  return diagnostics.problem.empty() && diagnostics.findings.empty() &&
         std::ranges::all_of(diagnostics.devices, [](const device_diagnostics& device) {
           return device.problem.empty();
         });
}

void write_nanoseconds(support::json_writer& json, std::string_view key,
                       std::optional<duration> time) {
  json.write_key(key);
  time ? json.write_value(time->count()) : json.write_null();
}

void write_correction(support::json_writer& json, const std::optional<calibration>& correction) {
  json.write_key("correction");
  if (!correction) return json.write_null();
  json.write_object([&] {
    write_nanoseconds(json, "busy_bias_ns", correction->busy_bias);
    write_nanoseconds(json, "idle_bias_ns", correction->idle_bias);
    write_nanoseconds(json, "uncertainty_ns", correction->uncertainty);
    write_nanoseconds(json, "launch_ns", correction->launch);
  });
}

void write_diagnostics_members(support::json_writer& json, const system_diagnostics& diagnostics) {
  json.write_member("healthy", is_healthy(diagnostics));
  write_problem_member(json, diagnostics.problem);
  write_nanoseconds(json, "driver_ns", diagnostics.driver_init_time);
  json.write_key("devices").write_array([&] {
    for (const device_diagnostics& device : diagnostics.devices) {
      json.write_object([&] {
        write_device_members(json, device.info);
        write_problem_member(json, device.problem);
        write_nanoseconds(json, "context_ns", device.context_init_time);
        write_nanoseconds(json, "calibration_ns", device.calibration_time);
        write_correction(json, device.correction);
      });
    }
  });
  json.write_key("findings").write_array([&] {
    for (const finding& reported : diagnostics.findings) {
      json.write_object([&] {
        json.write_member("kind", reported.kind);
        json.write_member("message", reported.message);
      });
    }
  });
}

void print_device(const device_diagnostics& device) {
  std::cout << '\n' << device.info << '\n';
  if (device.context_init_time)
    std::cout << "  context      " << format_duration(*device.context_init_time) << '\n';
  if (const auto& correction = device.correction) {
    std::cout << fmt::format(
        "  calibration  {}\n"
        "  launch       {} on the host\n"
        "  timer bias   {} ± {} on a busy stream, {} on an idle one; subtracted from reported "
        "times\n",
        format_duration(device.calibration_time.value_or(duration{})),
        format_duration(correction->launch), format_duration(correction->busy_bias),
        format_duration(correction->uncertainty), format_duration(correction->idle_bias));
  }
  if (!device.problem.empty()) std::cout << "  problem      " << device.problem << '\n';
}

void print_diagnostics(const system_diagnostics& diagnostics) {
  if (!diagnostics.problem.empty()) std::cout << "No GPU. " << diagnostics.problem << '\n';
  if (diagnostics.driver_init_time)
    std::cout << "The driver started in " << format_duration(*diagnostics.driver_init_time)
              << ".\n";
  for (const device_diagnostics& device : diagnostics.devices) print_device(device);
  for (const finding& reported : diagnostics.findings) {
    std::cout << '\n' << reported.kind << ": " << support::escape_text(reported.message) << '\n';
  }
  if (is_healthy(diagnostics)) std::cout << "\nNothing was found that would distort timings.\n";
}

}  // namespace

int diagnose_system(const device_query_options& options) {
  const system_diagnostics diagnostics = collect_diagnostics();
  if (options.json) {
    print_json_object(
        [&](support::json_writer& json) { write_diagnostics_members(json, diagnostics); });
  } else {
    print_diagnostics(diagnostics);
  }
  return is_healthy(diagnostics) ? 0 : 1;
}

}  // namespace gputime::cli
