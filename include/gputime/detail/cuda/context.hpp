#pragma once

#include <gputime/calibration.hpp>
#include <gputime/detail/cuda/context_scope.hpp>
#include <gputime/detail/cuda/default_stream.hpp>
#include <gputime/detail/cuda/driver.hpp>
#include <gputime/detail/cuda/stream_capture.hpp>
#include <gputime/detail/host_clock.hpp>
#include <gputime/detail/process_state.hpp>

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <vector>

namespace gputime::detail {

/// gputime's state for one CUDA context: its event pool and its calibration. A device reset keeps
/// the handle but changes the context ID, so it results in a new object, and the events of the old
/// one must never be used again. Objects form a process-wide list and are never destroyed.
class context {
 public:
  /// Returns the object for `handle`, creating it on first use. Returns null if `handle` is null,
  /// or if its context has been reset or destroyed.
  static context* from_handle(CUcontext handle) {
    unsigned long long id = 0;
    if (handle == nullptr || get_driver().get_context_id(handle, &id) != CUDA_SUCCESS) {
      return nullptr;
    }
    if (context* existing = find_by_id(id)) return existing;

    // A new ID is the only evidence of a reset that was not intercepted, so recheck every context.
    for (context* existing = get_newest(); existing != nullptr; existing = existing->next_) {
      static_cast<void>(existing->is_alive());
    }
    CUdevice device = 0;
    const context_scope scope{handle};
    if (get_driver().get_context_device(&device) != CUDA_SUCCESS) return nullptr;
    const std::lock_guard lock{get_process_state().mutex};
    if (context* existing = find_by_id(id)) return existing;
    auto* created = new context{handle, id, device, get_newest()};
    get_process_state().newest_context = created;
    return created;
  }

  static bool is_primary_active(int device) {
    unsigned flags = 0;
    int active = 0;
    get_driver().get_primary_context_state(device, &flags, &active);
    return active != 0;
  }

  /// Returns the primary context of `device`, which the runtime uses, or null if it is inactive.
  static context* get_primary(int device) {
    if (!is_primary_active(device)) return nullptr;
    CUcontext handle = nullptr;
    if (get_driver().retain_primary_context(&handle, device) != CUDA_SUCCESS) return nullptr;
    context* const primary = from_handle(handle);
    get_driver().release_primary_context(device);
    return primary;
  }

  /// Returns the context in which work on `stream` runs, or null if there is none yet.
  static CUcontext get_stream_context_handle(CUstream stream) noexcept {
    if (is_default_stream(stream)) return get_current_context();
    CUcontext handle = nullptr;
    return get_driver().get_stream_context(stream, &handle) == CUDA_SUCCESS ? handle : nullptr;
  }

  /// Returns the head of the context list; `get_next` leads to successively older contexts.
  static context* get_newest() { return get_process_state().newest_context; }
  [[nodiscard]] context* get_next() const noexcept { return next_; }
  [[nodiscard]] CUcontext get_handle() const noexcept { return handle_; }
  [[nodiscard]] int get_device() const noexcept { return device_; }

  /// Queries the driver, and marks this context as destroyed if it no longer exists.
  [[nodiscard]] bool is_alive() noexcept {
    if (is_marked_destroyed()) return false;
    unsigned long long id = 0;
    if (get_driver().get_context_id(handle_, &id) == CUDA_SUCCESS && id == id_) return true;
    mark_destroyed();
    return false;
  }
  void mark_destroyed() noexcept {
    is_destroyed_ = true;
    const std::lock_guard lock{event_pool_mutex_};
    event_pool_ = std::vector<CUevent>{};
  }
  [[nodiscard]] bool is_marked_destroyed() const noexcept {
    return is_destroyed_.load(std::memory_order_relaxed);
  }

  /// Appends `count` pooled or newly created events to `events`. If creating one fails, returns
  /// that status, and fewer are appended.
  CUresult acquire_events(std::size_t count, std::vector<CUevent>& events) {
    {
      const std::lock_guard lock{event_pool_mutex_};
      for (; count > 0 && !event_pool_.empty(); --count, event_pool_.pop_back()) {
        events.push_back(event_pool_.back());
      }
    }
    const context_scope scope{count > 0 ? handle_ : nullptr};
    for (; count > 0; --count) {
      CUevent event = nullptr;
      const CUresult status = get_driver().create_event(&event, CU_EVENT_DEFAULT);
      if (status != CUDA_SUCCESS) return status;
      events.push_back(event);
    }
    return CUDA_SUCCESS;
  }

  /// Moves `events` into the pool, or discards them if the context has been destroyed.
  void release_events(std::vector<CUevent>& events) {
    const std::lock_guard lock{event_pool_mutex_};
    if (!is_marked_destroyed()) event_pool_.insert(event_pool_.end(), events.begin(), events.end());
    events.clear();
  }

  /// Returns a stream that never receives work, for clock synchronization events, or null if it
  /// cannot be created.
  [[nodiscard]] CUstream get_idle_stream() noexcept {
    std::call_once(idle_stream_init_flag_, [this] {
      const context_scope scope{handle_};
      const relaxed_capture_scope relaxed_capture;
      if (get_driver().create_stream(&idle_stream_, CU_STREAM_NON_BLOCKING) != CUDA_SUCCESS) {
        idle_stream_ = nullptr;
      }
    });
    return idle_stream_;
  }

  /// Returns null until the context has been calibrated.
  [[nodiscard]] const calibration* get_calibration() const noexcept { return calibration_; }

  /// Must be called at most once, with `setup_mutex` held.
  void set_calibration(const calibration& costs) noexcept {
    calibration_storage_ = costs;
    calibration_ = &calibration_storage_;
  }

  std::mutex setup_mutex;  ///< Held while prewarming or calibrating; never by a region.
  CUmodule calibration_module = nullptr;  ///< Guarded by `setup_mutex`.
  struct allocations {
    CUdeviceptr device = 0;
    void* pinned = nullptr;
  } reference_memory;                          ///< For `reference_copies`; likewise.
  std::atomic<bool> first_launch_done{false};  ///< Prewarming has made its first launch.
  std::atomic<std::uint64_t> started_stopwatch_count{0};

  /// The attempts of `calibrate_if_idle`, each of which runs on its own thread.
  struct {
    std::mutex mutex;
    std::condition_variable attempt_finished;
    int started_count = 0;
    int finished_count = 0;
    host_time last_start_time;
  } background_calibration;

 private:
  context(CUcontext handle, unsigned long long id, int device, context* next) noexcept
      : handle_{handle}, id_{id}, device_{device}, next_{next} {}

  static context* find_by_id(unsigned long long id) {
    context* candidate = get_newest();
    while (candidate != nullptr && candidate->id_ != id) candidate = candidate->next_;
    return candidate;
  }

  CUcontext handle_;
  unsigned long long id_;
  int device_;
  context* next_;
  std::atomic<bool> is_destroyed_{false};
  std::mutex event_pool_mutex_;
  std::vector<CUevent> event_pool_;
  std::once_flag idle_stream_init_flag_;
  CUstream idle_stream_ = nullptr;
  calibration calibration_storage_;
  std::atomic<const calibration*> calibration_{nullptr};
};

}  // namespace gputime::detail
