// What `gputime devices` and `gputime doctor` share. They use only the driver API, so the command
// does not link the CUDA runtime.
#pragma once

#include "support/json_writer.hpp"

#include <gputime/device.hpp>

#include <functional>
#include <string>

namespace gputime::cli {

/// Initializes the CUDA driver.
/// @return Empty if it has a device; otherwise the cause and the fix.
std::string initialize_driver();

/// @param device The ordinal of the device that the failed call used, or -1.
/// @return CUDA's name for `status`, followed by the fix or by CUDA's description.
std::string describe_driver_error(CUresult status, int device);

/// Writes the properties of `device` as members of the current object.
void write_device_members(support::json_writer& json, const device_info& device);

/// Writes the member "problem", which is null if `problem` is empty.
void write_problem_member(support::json_writer& json, const std::string& problem);

/// Prints an indented JSON object on stdout. `write_members` writes its members.
void print_json_object(const std::function<void(support::json_writer&)>& write_members);

}  // namespace gputime::cli
