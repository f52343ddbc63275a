// Activity buffers. Each thread fills its own buffer, and a buffer is returned to the client only
// as a whole.
#include <pthread.h>

#include <simulator/state.hpp>

#include <algorithm>
#include <atomic>
#include <list>
#include <map>
#include <mutex>
#include <new>
#include <set>
#include <thread>

#include "activity.hpp"

namespace sim::detail {
namespace {

struct activity_buffer {
  std::uint64_t thread_id = 0;
  std::uint8_t* data = nullptr;
  std::size_t size = 0;
  std::size_t used_size = 0;
  bool is_full = false;
  std::vector<traced_operation> records{};
};

struct activity_state {
  std::mutex mutex;
  std::mutex completion_mutex;  ///< Lock this before `mutex`.
  CUpti_BuffersCallbackRequestFunc request_buffer = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete_buffer = nullptr;
  std::set<CUpti_ActivityKind> enabled_kinds;
  std::list<activity_buffer> buffers;
  std::map<std::uint64_t, time_point> fault_times;  ///< By context ID.
  std::atomic<time_point> gpu_progress{};
  std::atomic<std::size_t> dropped_count{0};
  duration clock_offset = std::chrono::hours{500'000};  ///< CUPTI's default clock counts from 1970.
};

activity_state& get_activity_state() {
  static auto* const state = [] {  // Never destroyed: exit handlers flush.
    pthread_atfork(nullptr, nullptr, [] {
      new (&get_activity_state().mutex) std::mutex;
      new (&get_activity_state().completion_mutex) std::mutex;
    });
    return new activity_state;
  }();
  return *state;
}

/// Returns whether `operation` has timestamps at time `gpu_progress`. A fault discards the
/// timestamps of all records of its context that have not been returned to the client.
bool has_timestamps(const traced_operation& operation, time_point gpu_progress) {
  const auto fault = get_activity_state().fault_times.find(operation.context_id);
  return operation.visible_time <= gpu_progress &&
         (fault == get_activity_state().fault_times.end() || fault->second > gpu_progress);
}

/// Returns the calling thread's buffer, with space for `record_size` bytes, or null if the client
/// supplies none. Sets `filled_buffer` if the previous buffer became full.
activity_buffer* find_or_request_buffer(std::size_t record_size, bool& filled_buffer) {
  static std::uint64_t last_thread_id = 0;
  thread_local const std::uint64_t thread_id = ++last_thread_id;
  activity_state& state = get_activity_state();
  const auto thread_buffer =
      std::find_if(state.buffers.rbegin(), state.buffers.rend(),
                   [](const activity_buffer& buffer) { return buffer.thread_id == thread_id; });
  if (thread_buffer != state.buffers.rend() && !thread_buffer->is_full) {
    if (thread_buffer->used_size + record_size <= thread_buffer->size) return &*thread_buffer;
    filled_buffer = thread_buffer->is_full = true;
  }
  activity_buffer new_buffer{thread_id};
  std::size_t max_record_count = 0;
  if (state.request_buffer != nullptr) {
    state.request_buffer(&new_buffer.data, &new_buffer.size, &max_record_count);
  }
  return new_buffer.data != nullptr && new_buffer.size >= record_size
             ? &state.buffers.emplace_back(new_buffer)
             : nullptr;
}

void write_records(const activity_buffer& buffer, time_point gpu_progress) {
  const auto to_timestamp = [](time_point time) {
    return static_cast<std::uint64_t>(
        (time.time_since_epoch() + get_activity_state().clock_offset).count());
  };
  std::uint8_t* destination = buffer.data;
  for (const traced_operation& operation : buffer.records) {
    const bool is_timed = has_timestamps(operation, gpu_progress);
    write_record(destination, operation, is_timed ? to_timestamp(operation.execution.start) : 0,
                 is_timed ? to_timestamp(operation.execution.end) : 0);
    destination += get_record_size(get_activity_kind(operation));
  }
}

enum class buffer_selection : std::uint8_t { full_and_complete, complete, all };

/// Returns the buffers in `selection` to the client. The callback runs on another thread, as it
/// does on CUPTI's worker thread.
void complete_buffers(buffer_selection selection) {
  activity_state& state = get_activity_state();
  std::list<activity_buffer> completed_buffers;
  {
    const std::lock_guard lock{state.mutex};
    const time_point gpu_progress = state.gpu_progress;
    const auto is_record_complete = [gpu_progress](const traced_operation& operation) {
      return has_timestamps(operation, gpu_progress);
    };
    for (auto next = state.buffers.begin(); next != state.buffers.end();) {
      const auto buffer = next++;
      const bool is_ready =
          (buffer->is_full || selection == buffer_selection::complete) &&
          std::all_of(buffer->records.rbegin(), buffer->records.rend(), is_record_complete);
      if (!is_ready && selection != buffer_selection::all) continue;
      write_records(*buffer, gpu_progress);
      completed_buffers.splice(completed_buffers.end(), state.buffers, buffer);
    }
  }
  if (completed_buffers.empty()) return;
  std::thread{[&] {
    for (const activity_buffer& buffer : completed_buffers) {
      state.complete_buffer(nullptr, 0, buffer.data, buffer.size, buffer.used_size);
    }
  }}.join();
}

}  // namespace

// Time spent in real-time condition waits is excluded: a thread that wakes periodically does not
// indicate the program's progress.
void update_gpu_progress() {
  const time_point thread_time = now() - duration{get_condition_wait_ns()};
  std::atomic<time_point>& gpu_progress = get_activity_state().gpu_progress;
  for (time_point previous = gpu_progress;
       previous < thread_time && !gpu_progress.compare_exchange_weak(previous, thread_time);) {
  }
}

void disable_all_activities() {
  const std::lock_guard lock{get_activity_state().mutex};
  get_activity_state().enabled_kinds.clear();
}

void store_records(const std::vector<traced_operation>& operations) {
  activity_state& state = get_activity_state();
  bool filled_buffer = false;
  for (const traced_operation& operation : operations) {
    const std::lock_guard lock{state.mutex};
    if (operation.description.causes_fault) {
      state.fault_times.try_emplace(operation.context_id, operation.execution.end);
    }
    if (state.enabled_kinds.count(get_activity_kind(operation)) == 0) continue;
    const std::size_t record_size = get_record_size(get_activity_kind(operation));
    activity_buffer* buffer = find_or_request_buffer(record_size, filled_buffer);
    if (get_cupti_config().records_to_drop > 0) {
      --get_cupti_config().records_to_drop;
      buffer = nullptr;
    }
    if (buffer == nullptr) {
      ++state.dropped_count;
    } else {
      buffer->records.push_back(operation);
      buffer->used_size += record_size;
    }
  }
  if (!filled_buffer) return;
  const std::lock_guard completion_lock{state.completion_mutex};
  complete_buffers(buffer_selection::full_and_complete);
}

extern "C" {

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
  const duration client_time{clock()};
  get_activity_state().clock_offset = client_time - now().time_since_epoch();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request_buffer,
                                           CUpti_BuffersCallbackCompleteFunc complete_buffer) {
  const std::lock_guard lock{get_activity_state().mutex};
  get_activity_state().request_buffer = request_buffer;
  get_activity_state().complete_buffer = complete_buffer;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute /*attribute*/, std::size_t* /*size*/,
                                      void* /*value*/) {
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  install_observer();
  const std::lock_guard lock{get_activity_state().mutex};
  get_activity_state().enabled_kinds.insert(kind);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  const std::lock_guard lock{get_activity_state().mutex};
  get_activity_state().enabled_kinds.erase(kind);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(std::uint32_t flags) {
  constexpr duration cost{25'000};
  while (get_cupti_config().block_flushes) std::this_thread::yield();
  advance_host_time(cost);
  update_gpu_progress();
  const std::lock_guard completion_lock{get_activity_state().completion_mutex};
  complete_buffers((flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) != 0 ? buffer_selection::all
                                                                   : buffer_selection::complete);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, std::uint32_t /*stream*/,
                                              std::size_t* dropped_count) {
  *dropped_count = get_activity_state().dropped_count.exchange(0);
  return CUPTI_SUCCESS;
}

}  // extern "C"
}  // namespace sim::detail
