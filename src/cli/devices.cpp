#include "cli/commands.hpp"
#include "cli/device_support.hpp"

#include <iostream>

namespace gputime::cli {

int list_devices(const device_query_options& options) {
  const std::string problem = initialize_driver();
  const std::vector<device_info> visible_devices = devices();
  if (options.json) {
    print_json_object([&](support::json_writer& json) {
      write_problem_member(json, problem);
      json.write_key("devices").write_array([&] {
        for (const device_info& device : visible_devices) {
          json.write_object([&] { write_device_members(json, device); });
        }
      });
    });
  } else {
    if (!problem.empty()) std::cout << "No GPU. " << problem << '\n';
    for (const device_info& device : visible_devices) std::cout << device << '\n';
  }
  return problem.empty() ? 0 : 1;
}

}  // namespace gputime::cli
