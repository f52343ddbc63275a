// Access to the virtual clock.
#pragma once

#include <cstdint>

namespace sim::detail {

/// Returns the calling thread's virtual CLOCK_MONOTONIC value.
std::int64_t& get_thread_clock_ns();

/// Returns how far the calling thread's clock has advanced in timed condition-variable waits, which
/// consume real time. Returns 0 on the main thread, whose clock defines the program's time.
std::int64_t get_condition_wait_ns();

/// Returns the clock's value at process start.
std::int64_t get_clock_origin_ns();

}  // namespace sim::detail
