#pragma once

#include <gputime/detail/export.hpp>
#include <gputime/device_profile.hpp>
#include <gputime/duration.hpp>
#include <gputime/operation.hpp>
#include <gputime/ranks.hpp>
#include <gputime/trace.hpp>

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace gputime {

/// One of a region's slowest calls.
struct slow_call {
  std::uint64_t number = 0;         ///< 1-based index among the region's calls on the same thread.
  std::optional<std::int64_t> tag;  ///< The value passed to `tag()` for this call.
  duration began{};     ///< Host time at which the call began, since the profile's start.
  duration time{};      ///< GPU time if it is listed in `region::gpu`, otherwise host time.
  duration at_least{};  ///< `time` minus the time that the stream may have waited for the host.
  duration host{};      ///< Host time.
  /// Time for which the thread was asleep or descheduled, in or just before the call. Measured only
  /// for calls with a host time of a millisecond or more.
  std::optional<duration> off_processor;
  std::uint64_t nested_calls = 0;  ///< Calls of direct child regions during this call.
  std::optional<duration> busy{};  ///< `region::busy` for this call alone.
  std::optional<int> rank{};       ///< The rank that made the call; set in a merged profile.
};

/// The amount declared with `bytes()` or `flops()`, and the time of the calls that declared it.
struct declared_work {
  double amount = 0;
  std::uint64_t calls = 0;
  duration time{};
  bool upper_bound = false;  ///< `time` is an upper bound, so `per_second()` is a lower bound.

  /// @return `amount` divided by `time` in seconds.
  [[nodiscard]] double per_second() const noexcept { return amount / time.count() * 1e9; }
};

/// One histogram bucket: the number of calls whose duration is within 0.4% or 8 ns of `time`.
struct bucket {
  duration time{};
  std::uint64_t calls = 0;
};

/// Statistics of one region's timed calls. `total` covers every timed call; the other statistics
/// exclude the region's first call unless it is the only one.
struct statistics {
  static constexpr std::size_t max_slowest_count = 4;  ///< The maximum size of `slowest`.

  duration total{};
  std::optional<duration> first;  ///< Empty if the first call was not timed.
  duration median{};
  duration mean{};
  duration min{};
  duration p95{};
  duration max{};

  /// For each statistic above, whether it is only an upper bound, which reports show as `≤`.
  struct flags {
    bool total = false;
    bool first = false;
    bool median = false;
    bool mean = false;
    bool min = false;
    bool p95 = false;
    bool max = false;
  } upper_bound;

  duration at_least{};  ///< The part of `total` that is known not to be a wait for the host.
  std::vector<slow_call> slowest;    ///< By descending time; excludes the first call.
  std::vector<bucket> distribution;  ///< By ascending time; excludes the first call.
  std::optional<declared_work> bytes;
  std::optional<declared_work> flops;
};

/// What a region measures, and what counts as one of its calls.
enum class region_kind : std::uint8_t {
  gpu,    ///< Timed on a stream.
  host,   ///< Has host time only; its calls count as timed.
  graph,  ///< Captured with GPUTIME_GRAPHS=on; its calls are replays and have no host time.
  loose,  ///< Operations that CUPTI traced outside every region; each is a call with no host time.
};

/// The source of a region's GPU times.
enum class backend_kind : std::uint8_t {
  none,             ///< The region has no GPU times.
  cuda_event,       ///< CUDA events (GPUTIME_CLOCK=events).
  cupti_activity,   ///< CUPTI activity records (GPUTIME_CLOCK=cupti).
  graph_timestamp,  ///< Timestamp kernels captured into a graph (GPUTIME_GRAPHS=on).
  mixed,            ///< Different backends timed different calls.
};

/// Why a call has no GPU time.
enum class untimed_cause : std::uint8_t {
  no_context,   ///< It began before its thread or stream had a CUDA context.
  captured,     ///< It was captured into a graph, or a capture made its stream unusable.
  skipped,      ///< It was skipped to stay within GPUTIME_BUDGET.
  backlog,      ///< Too many earlier calls were still waiting for the GPU.
  unfinished,   ///< It was still open, or its work still running, when the profile was taken.
  lost,         ///< Its context was reset, destroyed or shut down before its time was read.
  fault,        ///< A kernel faulted before its time was read.
  unreadable,   ///< A CUDA event call failed, or the elapsed time was negative.
  moved,        ///< Its default stream changed meaning, or it spanned two devices.
  too_deep,     ///< It exceeded the maximum nesting depth.
  dropped,      ///< CUPTI dropped activity records while this call's were pending.
  conditional,  ///< It launched a graph with a conditional node, which CUPTI cannot trace.
  unknown,      ///< The saved profile gives no cause.
};

/// What CUDA initialized during a call. `driver` means both the driver and a context.
enum class cuda_startup : std::uint8_t { nothing, context, driver };

/// A total extrapolated from the calls that were timed under GPUTIME_BUDGET.
struct estimate {
  duration total{};
  duration margin{};  ///< Half the width of the 95% confidence interval of `total`.
};

/// The members of a `region` that are each merged over threads and ranks by one aggregation, such
/// as a sum or a maximum.
struct region_metrics {
  region_kind kind = region_kind::gpu;
  backend_kind backend = backend_kind::none;  ///< The source of `region::gpu`.

  std::uint64_t calls = 0;  ///< The sum of timed, `failed` and `untimed` calls.
  std::uint64_t failed = 0;
  std::uint64_t untimed = 0;
  std::uint64_t bounded = 0;  ///< Timed calls whose GPU time is an upper bound.
  std::map<untimed_cause, std::uint64_t> untimed_by;  ///< The counts sum to `untimed`.
  std::string error;  ///< The name of the CUDA error of the first failed call.

  /// Calls that were still open when a report was written at an interval or at the process's end.
  std::uint64_t open_calls = 0;
  duration open_host{};  ///< Their total host time until then, which `region::host` excludes.

  /// The name of a CUDA error that was already pending when timed calls began.
  std::string pending_error;
  std::uint64_t calls_under_pending_error = 0;  ///< The number of those calls.

  /// The part of `region::gpu->total` during which an operation of this region or of a nested
  /// region was running. Measured by CUPTI only.
  std::optional<duration> busy;
  /// Host time that the driver spent loading or compiling its kernels. Measured by CUPTI only.
  duration loading{};
  /// The duration of operations that threads with no region launched during its calls, and that
  /// could not be attributed to it. `region::gpu` excludes them. Measured by CUPTI only.
  duration concurrent{};

  /// Some call used a different stream from the enclosing GPU region, so the two may overlap.
  bool overlaps = false;
  bool near_fault = false;       ///< Some call was running, or not yet read, when a kernel faulted.
  bool legacy_stream = false;    ///< Some call was timed on the legacy default stream.
  bool blocking_stream = false;  ///< Some call was timed on a stream that synchronizes with it.
  bool debug_build = false;      ///< Some call came from a source file built with `nvcc -G`.
  /// The newest architecture that its source file was built for, such as 90, if nvcc built it.
  std::optional<int> built_for;
  cuda_startup cuda_started = cuda_startup::nothing;

  /// Timed calls in which an operation was observed. Counted with CUDA events only.
  std::uint64_t anchored = 0;
  /// Host time of the first call until it had submitted an operation. With CUDA events only.
  duration first_submission{};
  /// The most host time that a later call spent outside observed CUDA calls. Likewise.
  duration max_host_work{};
  /// Calls during which the stream may have been idle. Counted with CUDA events only.
  std::uint64_t dry = 0;
  /// Single launches that immediately followed the previous call, yet found the GPU idle.
  std::uint64_t starved = 0;
  duration began{};     ///< Host time at which the first call began, since the profile's start.
  duration ended{};     ///< Host time at which the last call ended, since the profile's start.
  duration overhead{};  ///< The cost of timing these calls, to each thread or to its streams.
};

/// The measurements of one path of nested regions on one device.
struct region : region_metrics {
  std::vector<std::string> path;  ///< Region names, outermost first.
  std::optional<int> device;      ///< The CUDA ordinal; empty if no call had a context.

  std::optional<statistics> gpu;
  std::optional<statistics> host;
  std::optional<estimate> estimated_gpu;   ///< Present if GPUTIME_BUDGET skipped calls.
  std::optional<estimate> estimated_host;  ///< Present if GPUTIME_BUDGET skipped calls.

  /// Operations launched directly in this region, by descending total. Traced by CUPTI only.
  std::vector<operation> operations;

  std::optional<std::int64_t> slowest_tag;  ///< The `tag()` of the call whose time is `max`.

  /// Present in a merged profile, where the other counts and totals are sums over these ranks.
  std::optional<region_ranks> ranks;
};

/// The properties of the process's environment that affect its times.
struct run_environment {
  bool launch_blocking = false;      ///< CUDA_LAUNCH_BLOCKING=1 was set.
  std::optional<int> local_ranks;    ///< The job has at least this many ranks on this machine.
  bool opened_every_device = false;  ///< It opened all devices, with CUDA_VISIBLE_DEVICES unset.
  std::optional<int> rank{};         ///< The rank that the launcher, such as mpirun, assigned.
  std::optional<int> ranks{};        ///< The number of ranks, if the launcher provides it.
  std::string host{};                ///< The host name.
  std::string job{};                 ///< The launcher's identifier of this run, if it provides one.
};

/// A problem detected in a profile. `message` gives the measured values and the suggested fix.
struct finding {
  std::string kind;
  std::vector<std::string> path;  ///< Empty if it concerns the whole run.
  std::string message;
};

/// A documented limit that a run can exceed.
enum class limit : std::uint8_t { regions, depth, name_length, backlog, graph_regions, operations };

/// The timers' overhead under GPUTIME_BUDGET, as fractions of the wall time.
struct budget_use {
  double allowed = 0;   ///< The value of GPUTIME_BUDGET.
  double timing = 0;    ///< Spent on the calls that were timed.
  double counting = 0;  ///< Spent on the calls that were only counted.
};

/// Host time of CUDA's initialization, as measured by CUPTI. A step that began before CUPTI was
/// attached is empty.
struct start_up_cost {
  std::optional<duration> driver;
  std::optional<duration> contexts;
  duration loading{};  ///< Loading of modules and kernels, including JIT compilation.
};

/// Everything measured so far, as a plain value that needs no GPU.
struct profile {
  std::string clock = "events";  ///< "events" or "cupti"; "mixed" if merged ranks differ.
  /// Which calls the event backend observed: "wrappers" for those in the program's own link, or
  /// "cupti" for those of libraries too. Empty if that is unknown, or with another backend.
  std::string observed;
  std::string cupti_refused;          ///< Why CUDA events were used although CUPTI was requested.
  std::uint64_t dropped_records = 0;  ///< Activity records that CUPTI had no buffer space for.
  std::optional<start_up_cost> start_up;
  std::optional<std::string> driver;  ///< The driver's CUDA version, such as "13.0".
  duration wall{};                    ///< Wall time since gputime was first used or last reset.
  std::vector<device_profile> devices;
  std::vector<region> regions;  ///< Depth first; siblings in the order of their first calls.
  std::map<limit, std::uint64_t> limits_passed;  ///< The value of each limit that was exceeded.
  std::optional<budget_use> budget;
  run_environment environment;
  std::vector<finding> findings;
  std::optional<trace> timeline;      ///< Present if the settings requested a trace.
  std::optional<merged_ranks> ranks;  ///< Present in a merged profile.
  /// Why the run had not ended normally when this was written, such as "interval"; otherwise empty.
  std::optional<std::string> partial;
};

/// Returns the measurements so far. Waits only for the GPU work of closed regions.
///
///     std::cout << gputime::snapshot();
///
/// @return The profile since gputime was first used or last reset.
GPUTIME_API profile snapshot();

/// Discards every closed call, for example after a warm-up. Open regions continue to be timed.
GPUTIME_API void reset();

/// Returns the measurements so far and discards them, as one step. Each call is in exactly one
/// profile, with all its times, even while other threads keep running. Waits as `snapshot` does.
///
///     gputime::write(gputime::snapshot_and_reset(), "minute-" + std::to_string(i) + ".json");
///
/// @return The profile since gputime was first used or last reset.
GPUTIME_API profile snapshot_and_reset();

/// Writes a profile. A file is written atomically: it is either complete or absent.
///
/// @param data The profile to write.
/// @param destination `stderr`, `stdout`, or a path ending in `.txt`, `.json`, `.csv`, `.html` or
///     `.trace.json`, in which `{pid}`, `{rank}` and `{host}` are expanded.
/// @throws gputime::error If `destination` is invalid or cannot be written.
GPUTIME_API void write(const profile& data, const std::string& destination);

/// Reads a profile that was saved as `.json`.
///
/// @param path The file to read.
/// @return The saved profile.
/// @throws gputime::error If the file is unreadable or invalid; the message gives `path` and the
///     cause.
GPUTIME_API profile read(const std::string& path);

/// Prints a profile as a table, without color.
///
/// @param out The stream to print to.
/// @param data The profile to print.
/// @return `out`.
GPUTIME_API std::ostream& operator<<(std::ostream& out, const profile& data);

}  // namespace gputime
