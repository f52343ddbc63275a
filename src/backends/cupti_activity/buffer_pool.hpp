#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <vector>

namespace gputime::backends::cupti_activity {

/// The activity buffers that CUPTI fills, numbered in the order in which it acquires them. A launch
/// reserves its records before it returns, so they have all been delivered once every buffer that
/// was acquired by then has been released.
class buffer_pool {
 public:
  static constexpr std::size_t buffer_bytes = std::size_t{256} << 10U;
  static constexpr std::size_t max_outstanding_count = 2'048;

  buffer_pool() = default;
  buffer_pool(const buffer_pool&) = delete;
  buffer_pool& operator=(const buffer_pool&) = delete;
  ~buffer_pool() {
    for (std::uint8_t* buffer : free_buffers_) std::free(buffer);
  }

  /// Already zeroed, since CUPTI would take 100 µs of a launch for that. Null past the limit.
  std::uint8_t* acquire_buffer() {
    const std::lock_guard lock{mutex_};
    if (outstanding_.size() >= max_outstanding_count) return nullptr;
    if (free_buffers_.empty()) {
      free_buffers_.push_back(static_cast<std::uint8_t*>(std::calloc(buffer_bytes, 1)));
    }
    std::uint8_t* const buffer = free_buffers_.back();
    free_buffers_.pop_back();
    if (buffer != nullptr) outstanding_.push_back({buffer, acquired_count_++});
    return buffer;
  }

  void release_buffer(std::uint8_t* buffer, std::size_t valid_bytes) {
    constexpr std::size_t max_free_count = 16;
    std::memset(buffer, 0, valid_bytes);
    const std::lock_guard lock{mutex_};
    const auto entry = std::ranges::find(outstanding_, buffer, &outstanding_buffer::address);
    if (entry == outstanding_.end()) return;  // It belongs to an earlier CUPTI client.
    outstanding_.erase(entry);
    ++released_count_;
    if (free_buffers_.size() >= max_free_count) return std::free(buffer);
    free_buffers_.push_back(buffer);
  }

  /// CUPTI will not return the outstanding buffers. They are not freed, as it may still write
  /// there.
  void abandon_buffers() {
    const std::lock_guard lock{mutex_};
    released_count_ += outstanding_.size();
    outstanding_.clear();
  }

  /// How many buffers have ever been released, in any order.
  [[nodiscard]] std::uint64_t get_released_count() const noexcept { return released_count_; }

  /// How many buffers have ever been acquired.
  [[nodiscard]] std::uint64_t get_acquired_count() const noexcept { return acquired_count_; }

  /// How many of the first buffers have been released, with none missing.
  [[nodiscard]] std::uint64_t get_completed_count() {
    const std::lock_guard lock{mutex_};
    return outstanding_.empty() ? get_acquired_count() : outstanding_.front().number;
  }

 private:
  struct outstanding_buffer {
    std::uint8_t* address;
    std::uint64_t number;
  };

  std::mutex mutex_;
  std::vector<outstanding_buffer> outstanding_;
  std::vector<std::uint8_t*> free_buffers_;
  std::atomic<std::uint64_t> acquired_count_{0};
  std::atomic<std::uint64_t> released_count_{0};
};

}  // namespace gputime::backends::cupti_activity
