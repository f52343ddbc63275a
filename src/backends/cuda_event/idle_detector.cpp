#include "backends/cuda_event/idle_detector.hpp"

#include <gputime/detail/cuda/context.hpp>
#include <gputime/detail/cuda/stream_capture.hpp>
#include <gputime/device.hpp>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <ranges>
#include <span>
#include <utility>

namespace gputime::backends::cuda_event {
namespace {

// Threads that have submitted work.
std::atomic<std::uint64_t> total_submitter_count{0};
std::atomic<std::uint64_t> live_submitter_count{0};

std::atomic<std::uint64_t> stream_destruction_count{0};

/// Counts the streams and contexts that have been destroyed, by any thread.
std::uint64_t get_destruction_count() {
  std::uint64_t count = stream_destruction_count;
  for (auto* context = detail::context::get_newest(); context != nullptr;
       context = context->get_next()) {
    if (!context->is_alive()) ++count;
  }
  return count;
}

bool is_stream_idle(CUstream stream) {
  static const decltype(&cuStreamQuery) query_stream = detail::driver_symbol{"cuStreamQuery"};
  const detail::relaxed_capture_scope relaxed_capture;
  return !detail::is_capturing(stream) && query_stream(stream) == CUDA_SUCCESS;
}

}  // namespace

idle_detector::~idle_detector() {
  if (has_submitted_) --live_submitter_count;
}

bool idle_detector::is_sole_submitter() const noexcept {
  if (live_submitter_count != (has_submitted_ ? 1U : 0U)) return false;
  int context_count = 0;
  for (auto* context = detail::context::get_newest(); context != nullptr;
       context = context->get_next()) {
    if (context->is_alive()) ++context_count;
    auto& attempts = context->background_calibration;
    const std::lock_guard lock{attempts.mutex};
    if (attempts.finished_count < attempts.started_count) return false;
  }
  const auto devices = std::views::iota(0, detail::get_device_count());
  return context_count <= 1 &&
         std::ranges::count_if(devices, detail::context::is_primary_active) <= 1;
}

void idle_detector::count_stream_destruction() noexcept { ++stream_destruction_count; }

void idle_detector::on_device_idle(std::uint32_t callback_epoch) noexcept {
  stream_count_ = 0;
  callback_epoch_ = callback_epoch;
  known_submitter_count_ = total_submitter_count;
  if (callback_epoch != 0) known_destruction_count_ = get_destruction_count();
}

void idle_detector::on_submission(CUstream stream) noexcept {
  if (!has_submitted_) {
    has_submitted_ = true;
    ++live_submitter_count;
    ++total_submitter_count;
    ++known_submitter_count_;
  }
  if (callback_epoch_ == 0 ||
      std::ranges::contains(std::span{streams_}.first(stream_count_), stream)) {
    return;
  }
  if (stream_count_ == streams_.size()) {
    callback_epoch_ = 0;
  } else {
    streams_[stream_count_++] = stream;
  }
}

void idle_detector::on_stream_destroy(CUstream stream) noexcept {
  ++known_destruction_count_;
  const auto tracked = std::span{streams_}.first(stream_count_);
  const auto found = std::ranges::find(tracked, stream);
  if (found == tracked.end()) return;
  if (callback_epoch_ != 0 && !is_stream_idle(stream)) callback_epoch_ = 0;
  *found = streams_[--stream_count_];
}

void idle_detector::on_own_work_finished() noexcept {
  if (!std::exchange(has_submitted_, false)) return;
  --live_submitter_count;
  --total_submitter_count;
}

bool idle_detector::is_tracking(std::uint32_t callback_epoch) const noexcept {
  return callback_epoch != 0 && callback_epoch == callback_epoch_ &&
         known_submitter_count_ == total_submitter_count &&
         known_destruction_count_ == get_destruction_count() && is_sole_submitter();
}

bool idle_detector::are_streams_idle() noexcept {
  while (stream_count_ > 0 && is_stream_idle(streams_[stream_count_ - 1])) --stream_count_;
  return stream_count_ == 0;
}

}  // namespace gputime::backends::cuda_event
