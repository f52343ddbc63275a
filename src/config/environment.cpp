#include "config/environment.hpp"

#include "config/values.hpp"
#include "output/destination.hpp"

#include <gputime/detail/environment.hpp>
#include <gputime/error.hpp>

#include <algorithm>
#include <filesystem>

namespace gputime::config {
namespace {

using namespace std::chrono_literals;

bool is_valid_budget(double budget) { return budget > 0 && budget <= 1; }

/// With a shorter interval, rewriting the files would itself disturb the run.
bool is_valid_interval(duration interval) {
  return interval.count() >= duration{100ms}.count() &&
         interval.count() <= duration{30 * 24h}.count();
}

bool is_file_destination(const std::string& destination) {
  return output::parse_destination(destination).format != nullptr;
}

std::string make_absolute(const std::string& path) {
  std::error_code status;
  const auto absolute = std::filesystem::absolute(output::expand_home(path), status);
  return status ? path : absolute.string();
}

/// @return The value of the variable `name`; empty if it is unset, off or "none", which are
/// equivalent for a setting that is off by default.
std::string_view get_value_unless_off(const char* name) {
  const std::string_view text = detail::get_environment_value(name);
  return detail::parse_switch(text) == false || detail::to_lowercase(text) == "none" ? "" : text;
}

mode read_mode() {
  const std::string_view text = detail::get_environment_value("GPUTIME");
  if (detail::to_lowercase(text) == "nvtx") return mode::nvtx;
  const auto switch_value = detail::parse_switch(text);
  if (!switch_value && !text.empty())
    detail::report_invalid_setting("GPUTIME", "on, off or nvtx", "on");
  return switch_value.value_or(true) ? mode::on : mode::off;
}

std::vector<std::string> read_output() {
  const std::string_view text = detail::get_environment_value("GPUTIME_OUTPUT");
  if (auto destinations = parse_destination_list(text)) return std::move(*destinations);
  if (!text.empty()) {
    const std::string accepted =
        output::describe_valid_destinations() + ", with commas between several";
    detail::report_invalid_setting("GPUTIME_OUTPUT", accepted.c_str(), "stderr");
  }
  return settings{}.output;
}

std::optional<double> read_budget() {
  const std::string_view text = get_value_unless_off("GPUTIME_BUDGET");
  if (text.empty()) return std::nullopt;
  const auto budget = parse_percentage(text);
  if (budget && is_valid_budget(*budget)) return budget;
  detail::report_invalid_setting(
      "GPUTIME_BUDGET", "off, or a slowdown with its % sign, such as 1%, above 0% and up to 100%",
      "off");
  return std::nullopt;
}

std::optional<duration> read_interval() {
  const std::string_view text = get_value_unless_off("GPUTIME_INTERVAL");
  const auto interval = parse_duration(text);
  if (text.empty() || interval == duration::zero()) return std::nullopt;
  if (interval && is_valid_interval(*interval)) return interval;
  detail::report_invalid_setting(
      "GPUTIME_INTERVAL", "off, or a time from 100ms to 30d, such as 60s, 5min or 1h", "off");
  return std::nullopt;
}

gpu_clock read_clock() {
  const std::string clock = detail::to_lowercase(detail::get_environment_value("GPUTIME_CLOCK"));
  if (clock == "cupti") return gpu_clock::cupti;
  if (clock == "events") return gpu_clock::events;
  if (!clock.empty() && clock != "auto") {
    detail::report_invalid_setting("GPUTIME_CLOCK", "auto, events or cupti", "auto");
  }
  return gpu_clock::automatic;
}

}  // namespace

settings read_settings_from_environment() {
  settings result;
  result.regions = read_mode();
  result.output = read_output();
  result.budget = read_budget();
  result.graphs = detail::get_environment_switch("GPUTIME_GRAPHS", result.graphs);
  result.interval = read_interval();
  result.clock = read_clock();
  if (result.interval && std::ranges::none_of(result.output, is_file_destination)) {
    static_cast<void>(
        std::fputs("gputime: GPUTIME_INTERVAL only rewrites files, and GPUTIME_OUTPUT names none. "
                   "Add one, as in GPUTIME_OUTPUT=stderr,run.json.\n",
                   stderr));
  }
  return validate_settings(std::move(result));
}

settings validate_settings(settings configuration) {
  if (configuration.regions > mode::off)
    throw error{"gputime: settings.regions must be on, nvtx or off"};
  if (configuration.clock > gpu_clock::automatic)
    throw error{"gputime: settings.clock must be automatic, events or cupti"};
  if (configuration.budget && !is_valid_budget(*configuration.budget)) {
    throw error{"gputime: settings.budget must be above 0 and at most 1; 0.01 is 1%"};
  }
  if (configuration.interval && !is_valid_interval(*configuration.interval)) {
    throw error{"gputime: settings.interval must be from 100 ms to 30 days"};
  }

  std::vector<std::string> destinations;
  for (const std::string& requested : configuration.output) {
    std::string destination =
        is_file_destination(requested) ? make_absolute(requested) : detail::to_lowercase(requested);
    const bool is_duplicate = std::ranges::contains(destinations, destination);
    if (destination != "none" && !is_duplicate) destinations.push_back(std::move(destination));
  }
  configuration.output = std::move(destinations);
  return configuration;
}

}  // namespace gputime::config
