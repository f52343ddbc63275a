#pragma once

#include <gputime/detail/cuda/context.hpp>

#include <cstddef>
#include <list>
#include <map>
#include <utility>

#include "backends/cuda_event/stream_state.hpp"

namespace gputime::backends::cuda_event {

/// One thread's stream states, by handle and context.
class stream_table {
 public:
  /// The states of live streams are removed only beyond this many.
  static constexpr std::size_t retained_count = 64;

  /// Returns the state that `get_state` returned last, if it is that of `handle`; otherwise null.
  [[nodiscard]] stream_state* find_last_used(CUstream handle) const noexcept {
    return last_used_ != nullptr && last_used_->handle == handle ? last_used_ : nullptr;
  }

  void clear_last_used() noexcept { last_used_ = nullptr; }

  /// Creates the state on first use.
  stream_state& get_state(detail::context& context, CUstream handle) {
    if (find_last_used(handle) == nullptr || &last_used_->get_context() != &context) {
      stream_state*& entry = states_by_handle_[{handle, &context}];
      if (entry == nullptr) entry = &states_.emplace_back(context, handle);
      last_used_ = entry;
    }
    last_used_->is_used_since_sweep = true;
    return *last_used_;
  }

  /// Returns a state of `handle` in any context, or null.
  [[nodiscard]] stream_state* find_state(CUstream handle) const noexcept {
    const auto entry = states_by_handle_.lower_bound({handle, nullptr});
    return entry != states_by_handle_.end() && entry->first.first == handle ? entry->second
                                                                            : nullptr;
  }

  /// A later stream with the same handle gets a new state. The old one can still be read.
  void mark_destroyed(stream_state& stream) noexcept {
    if (std::exchange(stream.is_destroyed, true)) return;
    states_by_handle_.erase({stream.handle, &stream.get_context()});
    last_used_ = nullptr;
  }

  /// Removes the idle states of streams that are gone or unused since the last call, which returns
  /// their events to the context's pool.
  void remove_unused_states() {
    std::erase_if(states_, [this](stream_state& stream) {
      const bool is_unused = !std::exchange(stream.is_used_since_sweep, false) &&
                             states_by_handle_.size() > retained_count;
      const bool is_gone = stream.is_destroyed || stream.get_context().is_marked_destroyed();
      if (stream.events.size() > 0 || stream.interval_count > 0 || stream.is_recording ||
          !(is_gone || is_unused)) {
        return false;
      }
      if (!stream.is_destroyed) states_by_handle_.erase({stream.handle, &stream.get_context()});
      return true;
    });
    last_used_ = nullptr;
  }

  [[nodiscard]] std::size_t size() const noexcept { return states_.size(); }
  [[nodiscard]] auto begin() noexcept { return states_.begin(); }
  [[nodiscard]] auto end() noexcept { return states_.end(); }

 private:
  std::list<stream_state> states_;
  std::map<std::pair<CUstream, const detail::context*>, stream_state*> states_by_handle_;
  stream_state* last_used_ = nullptr;
};

}  // namespace gputime::backends::cuda_event
