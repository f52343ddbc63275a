#pragma once

#include <gputime/duration.hpp>

namespace gputime {

/// The cost of CUDA timing events on one device, measured at run time. See docs/accuracy.md.
struct calibration {
  /// The time that an event pair adds to the work between its events on a stream with a deep queue.
  duration busy_bias{};
  /// The same, when only a few operations are queued behind the pair.
  duration shallow_bias{};
  /// The maximum error of the biases. It also equals the gap between two queued kernels.
  duration uncertainty{};
  /// The time that an event pair adds to one ordinary launch on an idle stream.
  duration idle_bias{};
  /// The elapsed time of an event pair with no work between its events.
  duration empty_pair{};
  /// The host time of one ordinary launch call.
  duration launch{};
  /// The time from recording an event on an idle stream until a query finds it complete.
  duration round_trip{};
  /// The duration of a device-to-host copy of a few bytes.
  duration small_download{};
  /// The time from the end of a blocking copy until an event that is recorded when its call
  /// returns.
  duration blocking_copy{};
};

/// The cost of the pair of timestamp kernels that times a region inside a graph.
struct timestamp_cost {
  duration bias{};  ///< The time that the pair adds to the work between its kernels.
  duration pair{};  ///< The time that the pair adds to the graph, and so to the enclosing region.
};

/// The cost of timing regions inside graphs on one device, measured at run time.
struct graph_calibration {
  duration tick{};          ///< The resolution of the clock that the timestamp kernels read.
  timestamp_cost alone;     ///< For a region that is not adjacent to the previous one.
  timestamp_cost abutting;  ///< For a region that begins where the previous one ended.
};

}  // namespace gputime
