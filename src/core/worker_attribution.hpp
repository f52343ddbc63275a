// Attributes the operations and regions of one thread to the open invocations of another. See
// "Worker threads" in docs/cupti.md.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <functional>

#include "core/shared_state.hpp"
#include "core/thread_backend.hpp"

namespace gputime::core {

class thread_recorder;

/// How an operation relates to an invocation and to those that enclose it.
enum class operation_relation : std::uint8_t {
  direct,      ///< It is theirs, and is listed in that invocation's region.
  nested,      ///< It is theirs, and is listed in a region that the worker opened.
  concurrent,  ///< It was launched meanwhile, and belongs to no region.
};

struct submitted_operation {
  CUstream stream = nullptr;  ///< Null if it is unknown.
  int device = 0;
  bool is_kernel = false;  ///< Or a graph.
};

/// Called with the lock of the thread that `backend` belongs to. `innermost` is a handle from
/// `begin_attributed_measurement`.
using operation_receiver = std::function<void(thread_backend& backend, measurement_handle innermost,
                                              operation_relation relation)>;

/// Whether the calling thread's next operation may concern an invocation of another thread. If so,
/// the calling thread has a recorder on return.
bool prepare_to_share_operation(const shared_state& shared);

/// Passes `operation` of the calling thread to `receive`, once for each other thread that it
/// concerns and that has used the backend `kind`. Call it without a lock.
/// @return The number of those threads.
std::size_t share_operation(const shared_state& shared, const submitted_operation& operation,
                            backend_kind kind, const operation_receiver& receive);

/// Returns the node in the tree of `worker`, the calling thread's recorder, under which a region
/// opens outside all others: the root, or else the path in which another thread is waiting.
region_node& find_outermost_parent(const shared_state& shared, thread_recorder& worker);

}  // namespace gputime::core
