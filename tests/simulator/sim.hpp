// Control interface of the simulated GPU, which replaces libcuda.so.1 and the CUDA runtime.
//
//   sim::get_machine_config().device_count = 2;
//   sim::get_device_config(1).has_kernel_image = false;
//   spin<<<1, 1>>>(10'000);
//   sim::get_last_operation().get_duration();  // 10,960 ns, as CUPTI would report
//
// No device code runs: kernels are emulated by name. A kernel whose name contains `spin` takes
// `long long ns` as its first argument and runs that long on the GPU clock. One whose name contains
// `fault` faults the context. Any other kernel has an execution time of 0.
//
// A host function runs during its submission, on another thread, and occupies its stream for the
// virtual time that it takes. It must neither call CUDA nor wait for the submitting thread.
//
// Time is virtual: steady_clock and sleep_for use a per-thread clock, which starts at the time of
// the creating thread. The clock advances to the time of a thread that is joined or posts a
// semaphore, of the last submission to a stream that is used, and of the recording of an event that
// is read. A thread's CPU time excludes only sleeps, because waiting for the GPU is a spin wait, as
// in CUDA.
//
// Behavior that CUDA leaves undefined (a destroyed handle, a call after fork) prints a message and
// aborts. The simulator cannot be reset, so run each test case in its own process.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#pragma GCC visibility push(default)

namespace sim {

using duration = std::chrono::nanoseconds;
using time_point = std::chrono::steady_clock::time_point;

// Configuration. It is not synchronized: modify it only while no other thread is calling CUDA.

/// The latencies and call costs of one device. The defaults were measured on an H100, except
/// those marked as estimates.
struct timing_model {
  duration kernel_overhead{960};    ///< A kernel's duration minus its execution time.
  duration kernel_gap{1'000};       ///< Between two kernels on a busy stream.
  duration graph_gap{300};          ///< Between two kernels in a graph.
  duration kernel_to_event{1'500};  ///< From a kernel's end to the next event's timestamp.
  duration event_to_kernel{1'500};  ///< From an event's timestamp to the next kernel's start.
  duration event_gap{1'200};        ///< Between two events on a busy stream.
  /// Added on a busy stream between a kernel and a host-device copy.
  duration engine_switch_latency{3'500};
  duration kernel_latency{3'800};      ///< From the end of a launch call to the earliest start.
  duration event_latency{4'000};       ///< From the end of a record call to the earliest timestamp.
  duration completion_latency{1'000};  ///< From an operation's end until the host observes it.
  duration memset_overhead{640};       ///< Estimate of the shortest memset.
  duration host_function_overhead{20'000};  ///< Estimate of its stream time beyond its own.
  /// How long before the end of the preceding kernel a programmatic dependent launch can start, if
  /// no other operation lies between them. It depends on the kernels. It does not apply in a graph.
  duration dependent_launch_overlap{2'000};
  duration jitter{0};             ///< Maximum random deviation of each gap and latency.
  duration clock_resolution{32};  ///< The increment of the GPU clock.
  double drift_ppm = 20;          ///< Rate of the GPU clock in excess of the host clock's.
  double memory_bytes_per_ns = 3'000;
  double bus_bytes_per_ns = 25;
  std::size_t queue_depth = 1'024;  ///< Pending operations in a stream before the host blocks.

  // Host time that each API call consumes.
  duration launch_cost{3'500};       ///< Also applies to copies, memsets and graph launches.
  duration launch_cost_per_node{0};  ///< Added to a graph launch for each node.
  duration event_record_cost{1'000};
  duration event_query_cost{1'360};  ///< Also applies to stream queries and synchronization.
  duration stream_wait_cost{200};
  duration async_allocation_cost{1'000};  ///< Estimate for cudaMallocAsync and cudaFreeAsync.
  duration elapsed_time_cost{85};
  duration capture_query_cost{58};
  duration kernel_load_cost{500'000};    ///< Lazy loading of one kernel at its first launch.
  duration kernel_preload_cost{50'000};  ///< Explicit loading of one kernel.
  duration ptx_load_cost{11'000'000};
  duration context_creation_cost{112'000'000};
};

struct device_config {
  std::string name = "Simulated H100";
  std::array<unsigned char, 16> uuid{};  ///< Distinct for each device by default.
  std::string pci_bus_id;                ///< "0000:10:00.0", "0000:11:00.0" and so on by default.
  int major = 9;
  int minor = 0;
  std::size_t total_memory = std::size_t{80} << 30U;
  /// Values by CUdevice_attribute; an absent attribute reads as 0. The default holds the main
  /// attributes of an H100.
  std::map<int, int> attributes;
  timing_model timing;
  /// If nonzero, the status with which context creation fails, such as cudaErrorDevicesUnavailable
  /// for a busy device in exclusive mode.
  int context_creation_error = 0;
  /// If false, the program's kernels fail with cudaErrorNoKernelImageForDevice.
  bool has_kernel_image = true;
  /// If false, cuModuleLoadData returns CUDA_ERROR_JIT_COMPILER_NOT_FOUND.
  bool has_jit_compiler = true;
};

inline constexpr int max_devices = 64;

/// Settings of the whole machine. Set them before the first CUDA call.
struct machine_config {
  /// The environment variable SIM_DEVICES overrides the default. With 0, initialization fails with
  /// CUDA_ERROR_NO_DEVICE.
  int device_count = 8;
  /// get_machine_config() initializes this to CUDA_VERSION. With an older major version, the
  /// runtime returns cudaErrorInsufficientDriver. 0 means that no driver is installed: cuInit then
  /// also fails, with CUDA_ERROR_STUB_LIBRARY.
  int driver_version = 0;
  duration driver_init_cost{101'000'000};
  bool serialize_context_creation = false;  ///< If false, threads create contexts concurrently.
  std::uint32_t jitter_seed = 1;
};

/// Settings of the simulated CUPTI, which programs load under the real library's name.
struct cupti_config {
  std::uint32_t api_version = 0;      ///< Result of cuptiGetVersion; 0 selects CUPTI_API_VERSION.
  bool has_other_subscriber = false;  ///< If true, cuptiSubscribe fails.
  int records_to_drop = 0;            ///< How many of the next records are counted as dropped.
  std::atomic<bool> block_flushes{false};  ///< cuptiActivityFlushAll blocks while this is true.
  duration callback_cost{0};               ///< Host time that each delivered API callback consumes.
};

/// What clients have done with the simulated CUPTI.
struct cupti_status {
  std::atomic<bool> has_subscriber{false};
  std::atomic<std::uint64_t> subscription_count{0};  ///< Successful calls of cuptiSubscribe.
  std::atomic<std::uint64_t> callback_count{0};      ///< Delivered; an entry and its exit are two.
  std::atomic<std::uint64_t> enable_call_count{0};   ///< Calls of cuptiEnableCallback.
  std::atomic<std::uint64_t> finalization_count{0};  ///< By cuptiFinalize or by a fatal error.
};

/// @return The mutable settings of the machine.
machine_config& get_machine_config();

/// @return The mutable settings of the simulated CUPTI.
cupti_config& get_cupti_config();

/// @param ordinal A device ordinal below `max_devices`.
/// @return The mutable settings of that device.
/// @throws std::out_of_range If `ordinal` is out of range.
device_config& get_device_config(int ordinal);

// The calling thread's clock.

/// @return The value of steady_clock, without the few nanoseconds that reading that clock adds.
time_point now();

/// Simulates CPU work: advances the calling thread's clock without consuming real time.
/// @param elapsed The duration of the simulated work.
void advance_host_time(duration elapsed);

// Fault injection. Function names are spelled as in source code, without `_v2` or `_ptsz`. A
// `<<<>>>` launch is "cudaLaunchKernel". A runtime call does not count as a driver call.

/// Makes the next calls of an API function, on any thread, fail without any effect.
/// @param function_name The driver or runtime function.
/// @param status The status that those calls return.
/// @param count The number of calls that fail.
void fail_next_calls(std::string_view function_name, int status, int count = 1);

/// Makes the next successful elapsed-time queries, in either API, return a negative time.
/// @param count The number of queries affected.
void negate_next_elapsed_time(int count = 1);

/// Makes CUPTI report a fatal error through CUPTI_CB_DOMAIN_STATE, on the calling thread, and
/// finalize itself: the subscriber is removed and activity tracing stops. Does nothing if no client
/// has used CUPTI.
void raise_cupti_fatal_error();

// Inspection.

/// @return The status of the simulated CUPTI, whether or not it is loaded.
cupti_status& get_cupti_status();

/// @param function_name A driver or runtime function.
/// @return The number of calls to it, from all threads.
std::uint64_t get_call_count(std::string_view function_name);

/// @return The number of calls to all driver and runtime functions, from all threads.
std::uint64_t get_total_call_count();

/// @return How many times the calling thread waited for the GPU. That includes every synchronizing
///   call, even on an idle device, and every time that a full launch queue or module loading
///   blocked the thread.
std::uint64_t get_wait_count();

/// @return The number of events not yet destroyed, either explicitly or with their context.
std::size_t get_live_event_count();

/// @return The ordinals of the devices with an active context, primary or not, in ascending order.
std::vector<int> get_devices_with_context();

/// @param ordinal A device ordinal.
/// @return The number of modules in the device's active contexts: source files with at least one
///   loaded kernel, and PTX modules.
std::size_t get_loaded_module_count(int ordinal);

/// @param ordinal A device ordinal.
/// @return The number of loaded kernels in the device's active contexts.
std::size_t get_loaded_kernel_count(int ordinal);

/// When an operation executes, on the host clock.
struct interval {
  time_point start;
  time_point end;
  [[nodiscard]] duration get_duration() const { return end - start; }
};

/// @return The execution interval of the last kernel, copy, memset, prefetch, host function or
///   whole graph that the calling thread submitted; failed and captured calls are ignored. The
///   interval is known at submission and may lie in the future. Because of clock drift, a long
///   kernel is slightly shorter here than on the GPU clock.
interval get_last_operation();

}  // namespace sim

#pragma GCC visibility pop
