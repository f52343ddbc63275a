#pragma once

#include <cuda.h>

#include <atomic>
#include <cstring>
#include <mutex>
#include <set>
#include <string_view>

namespace gputime::intercept::cupti_callback {

/// Tracks which graphs have conditional nodes. CUPTI creates the records of such a node's body only
/// after it has run, and correlates them with no launch, so a region cannot be sure to have them
/// all.
class conditional_graph_tracker {
 public:
  static bool is_tracked_function(std::string_view function) {
    return function == "cuGraphConditionalHandleCreate" || function == "cuGraphDestroy" ||
           function.starts_with("cuGraphInstantiate");
  }

  /// Takes a successful call of a tracked function, with CUPTI's `functionParams`.
  void handle_call(std::string_view function, const void* parameters) {
    const std::lock_guard lock{mutex_};
    if (function == "cuGraphDestroy") {
      graphs_.erase(read_prefix<CUgraph>(parameters));
      return;
    }
    const auto [output, graph] = read_prefix<creation_parameters>(parameters);
    if (function == "cuGraphConditionalHandleCreate") {
      graphs_.insert(graph);
      has_seen_any_ = true;
    } else if (graphs_.contains(graph)) {
      executables_.insert(read_prefix<CUgraphExec>(output));
    } else {
      executables_.erase(read_prefix<CUgraphExec>(output));  // Handles are reused.
    }
  }

  [[nodiscard]] bool has_seen_any() const noexcept {
    return has_seen_any_.load(std::memory_order_relaxed);
  }

  /// Takes the `functionParams` of a `cuGraphLaunch`.
  [[nodiscard]] bool is_conditional_launch(const void* parameters) {
    if (!has_seen_any()) return false;
    const std::lock_guard lock{mutex_};
    return executables_.contains(read_prefix<CUgraphExec>(parameters));
  }

 private:
  /// The first parameters of every function that creates a handle from a graph.
  struct creation_parameters {
    const void* output;
    CUgraph graph;
  };

  template <class Prefix>
  static Prefix read_prefix(const void* source) {
    Prefix prefix{};
    // NOLINTNEXTLINE(bugprone-sizeof-expression)
    std::memcpy(static_cast<void*>(&prefix), source, sizeof prefix);
    return prefix;
  }

  std::atomic<bool> has_seen_any_{false};
  std::mutex mutex_;
  std::set<CUgraph> graphs_;
  std::set<CUgraphExec> executables_;
};

}  // namespace gputime::intercept::cupti_callback
