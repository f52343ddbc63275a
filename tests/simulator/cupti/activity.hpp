// The simulated CUPTI's internal interface. It models the behavior observed on an H100 with CUDA
// 13.0.
#pragma once

#include <cupti_activity.h>

#include <simulator/observer.hpp>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace sim::detail {

/// The contents of one activity record.
struct traced_operation {
  work_description description;
  interval execution;
  time_point visible_time;  ///< When the host can observe the operation's end.
  int device = 0;
  std::uint64_t context_id = 0;
  std::uint32_t stream_id = 0;
  std::uint32_t correlation_id = 0;
};

// callbacks.cpp

/// Makes the simulator report API calls and GPU work to this library.
void install_observer();

// records.cpp

CUpti_ActivityKind get_activity_kind(const traced_operation& operation);
std::size_t get_record_size(CUpti_ActivityKind kind);
void write_record(std::uint8_t* destination, const traced_operation& operation, std::uint64_t start,
                  std::uint64_t end);

// buffers.cpp

/// Records that the GPU has progressed at least to the calling thread's current time.
void update_gpu_progress();

void disable_all_activities();

/// Reserves a record for each of `operations` in the calling thread's activity buffer.
void store_records(const std::vector<traced_operation>& operations);

}  // namespace sim::detail
