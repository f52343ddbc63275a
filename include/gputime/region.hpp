#pragma once

#include <gputime/detail/cuda/default_stream.hpp>
#include <gputime/detail/export.hpp>

#include <cuda_runtime_api.h>

#include <atomic>
#include <cstdint>
#include <string_view>
#include <utility>

#define GPUTIME_DETAIL_PASTE(a, b) a##b
#define GPUTIME_DETAIL_JOIN(a, b) GPUTIME_DETAIL_PASTE(a, b)

#if defined(__clang__) && __clang_major__ >= 22  // Its -Wpedantic warns about __COUNTER__.
#define GPUTIME_DETAIL_TIMER_NAME                                                           \
  _Pragma("clang diagnostic push") _Pragma("clang diagnostic ignored \"-Wc2y-extensions\"") \
      GPUTIME_DETAIL_JOIN(gputime_region_, __COUNTER__) _Pragma("clang diagnostic pop")
#else
#define GPUTIME_DETAIL_TIMER_NAME GPUTIME_DETAIL_JOIN(gputime_region_, __COUNTER__)
#endif

/// Times the rest of the enclosing scope on a stream. It never waits for the GPU and never throws.
///
///     GPUTIME_REGION("step", stream);
///
/// @param ... The region's name and, optionally, its stream, as for `scoped_timer`.
#ifdef GPUTIME_DISABLE
#define GPUTIME_REGION(...) static_cast<void>(sizeof(::gputime::scoped_timer{__VA_ARGS__}))
#else
#define GPUTIME_REGION(...) const ::gputime::scoped_timer GPUTIME_DETAIL_TIMER_NAME(__VA_ARGS__)
#endif

/// Times the rest of the enclosing scope on the host only. It makes no CUDA call.
///
/// @param ... The region's name.
#define GPUTIME_HOST_REGION(...) GPUTIME_REGION((__VA_ARGS__), ::gputime::host_only)

#ifdef __CUDACC_DEBUG__
#define GPUTIME_DETAIL_BUILD ::gputime::detail::build_configuration<true, __CUDA_ARCH_LIST__>
#elif defined(__CUDA_ARCH_LIST__)
#define GPUTIME_DETAIL_BUILD ::gputime::detail::build_configuration<false, __CUDA_ARCH_LIST__>
#else
#define GPUTIME_DETAIL_BUILD ::gputime::detail::build_configuration<false, 0>
#endif

namespace gputime {

/// Passed to a timer instead of a stream, for a region that has only host time.
struct host_only_t {
  explicit host_only_t() = default;
};
inline constexpr host_only_t host_only{};

namespace detail {

/// Properties of the translation unit that opens a region. It supplies the runtime functions,
/// because each plugin may link its own CUDA runtime.
struct translation_unit_info {
  cudaError_t (*peek_last_error)();
  const char* (*get_error_name)(cudaError_t);
  bool debug_build;         ///< Device code is compiled with -G.
  int newest_architecture;  ///< Such as 90; 0 under a host compiler.
};

template <bool DebugBuild, int... Architectures>
struct build_configuration {
  static constexpr int get_newest_architecture() {
    int newest = 0;
    ((newest = Architectures > newest ? Architectures : newest), ...);
    return newest / 10;
  }
  GPUTIME_LOCAL static constexpr translation_unit_info info{&cudaPeekAtLastError, &cudaGetErrorName,
                                                            DebugBuild, get_newest_architecture()};
};

struct frame;  ///< An open region.

/// Points to `process_state::regions_disabled` once the library has started, and to a constant
/// `false` until then.
GPUTIME_API extern std::atomic<const std::atomic<bool>*> regions_disabled;

// The implementation of the timers. `stream` and `caller` are null for a host region.
GPUTIME_API frame* open_region(std::string_view name, cudaStream_t stream,
                               const translation_unit_info* caller) noexcept;
GPUTIME_API frame* open_async_region(std::string_view name, cudaStream_t stream,
                                     const translation_unit_info* caller) noexcept;
GPUTIME_API void close_region(frame& region) noexcept;
GPUTIME_API frame* open_next_region(frame& region, std::string_view name) noexcept;
GPUTIME_API void stop_region(frame& region) noexcept;
GPUTIME_API void add_region_stream(frame& region, cudaStream_t stream) noexcept;
GPUTIME_API void tag_region(frame& region, std::int64_t number) noexcept;
GPUTIME_API void add_region_work(frame& region, double bytes, double flops) noexcept;

}  // namespace detail

// The inline namespace gives translation units with and without GPUTIME_DISABLE distinct symbols.
#ifdef GPUTIME_DISABLE
inline namespace compiled_out {
inline constexpr bool regions_compiled = false;
#else
inline namespace compiled_in {
inline constexpr bool regions_compiled = true;
#endif

/// The member functions that `scoped_timer` and `async_timer` share. None of them waits for the GPU
/// or throws.
class basic_timer {
 public:
  basic_timer(const basic_timer&) = delete;
  basic_timer& operator=(const basic_timer&) = delete;

  /// Ends the GPU timing, for example before a synchronization. The host time and the NVTX range
  /// continue until the region closes.
  void stop() noexcept {
    if constexpr (regions_compiled) {
      if (frame_ != nullptr) detail::stop_region(*frame_);
    }
  }

  /// Closes this region and opens a sibling on the same stream. The two share one CUDA event.
  ///
  /// @param name The sibling's name, which is copied.
  void next([[maybe_unused]] std::string_view name) noexcept {
    if constexpr (regions_compiled) {
      if (frame_ != nullptr) frame_ = detail::open_next_region(*frame_, name);
    }
  }

  /// Extends the region to another stream, so that it lasts from the earliest start to the latest
  /// end on any of its streams. Call it immediately before submitting work to that stream.
  ///
  /// @param stream A stream of the same device.
  template <bool PerThread = GPUTIME_DETAIL_PER_THREAD>
  void also([[maybe_unused]] cudaStream_t stream) noexcept {
    if constexpr (regions_compiled) {
      if (frame_ != nullptr) {
        detail::add_region_stream(*frame_, detail::resolve_default_stream<PerThread>(stream));
      }
    }
  }

  /// Labels this call. The report shows the label of the slowest call.
  ///
  /// @param number The label, such as a step number.
  template <class Integer>
  void tag([[maybe_unused]] Integer number) noexcept {
    if constexpr (regions_compiled) {
      if (frame_ != nullptr) detail::tag_region(*frame_, static_cast<std::int64_t>(number));
    }
  }

  /// Adds to this call's memory traffic, from which the report computes its bandwidth.
  ///
  /// @param count The number of bytes read and written.
  template <class Number>
  void bytes(Number count) noexcept {
    add_work(static_cast<double>(count), 0);
  }

  /// Adds to this call's arithmetic work, from which the report computes its FLOP rate.
  ///
  /// @param count The number of floating-point operations.
  template <class Number>
  void flops(Number count) noexcept {
    add_work(0, static_cast<double>(count));
  }

 protected:
  basic_timer() = default;

  ~basic_timer() {
    if constexpr (regions_compiled) {
      if (frame_ != nullptr) detail::close_region(*frame_);
    }
  }

  GPUTIME_LOCAL static bool is_enabled() noexcept {
    return !detail::regions_disabled.load(std::memory_order_acquire)
                ->load(std::memory_order_relaxed);
  }

  detail::frame* frame_ = nullptr;

 private:
  void add_work([[maybe_unused]] double byte_count, [[maybe_unused]] double flop_count) noexcept {
    if constexpr (regions_compiled) {
      if (frame_ != nullptr) detail::add_region_work(*frame_, byte_count, flop_count);
    }
  }
};

/// A region that lasts for the lifetime of this object. It never waits for the GPU and never
/// throws. If another library or thread destroys the stream, the region must have ended or stopped
/// first.
///
///     gputime::scoped_timer timer{"solve", stream};
///     solve<<<grid, block, 0, stream>>>();
///     timer.stop();
///     cudaStreamSynchronize(stream);
class scoped_timer : public basic_timer {
 public:
  /// Opens a region that has both GPU time and host time.
  ///
  /// @param name The region's name. It is copied, so it may be built at run time.
  /// @param stream The stream to time; by default, the caller's default stream.
  template <bool PerThread = GPUTIME_DETAIL_PER_THREAD, class Build = GPUTIME_DETAIL_BUILD>
  [[nodiscard]] __attribute__((always_inline)) explicit scoped_timer(
      [[maybe_unused]] std::string_view name,
      [[maybe_unused]] cudaStream_t stream = nullptr) noexcept {
    if constexpr (regions_compiled) {
      if (!is_enabled()) return;
      frame_ = detail::open_region(name, detail::resolve_default_stream<PerThread>(stream),
                                   &Build::info);
    }
  }

  /// Opens a region that has only host time. It makes no CUDA call.
  ///
  /// @param name The region's name. It is copied, so it may be built at run time.
  [[nodiscard]] scoped_timer([[maybe_unused]] std::string_view name, host_only_t) noexcept {
    if constexpr (regions_compiled) {
      if (is_enabled()) frame_ = detail::open_region(name, nullptr, nullptr);
    }
  }
};

/// A movable timer for work that outlasts a scope, such as a request in a coroutine or a thread
/// pool. It is always a top-level region, encloses no other, and covers only the operations on the
/// streams that it names. It ends when it is destroyed or assigned to, on any thread.
///
///     gputime::async_timer timer{"request", stream};
///     serve<<<grid, block, 0, stream>>>();
///     pool.submit([timer = std::move(timer)] { reply(); });
class async_timer : public basic_timer {
 public:
  /// Times nothing, like a timer that has been moved from.
  async_timer() = default;

  /// Opens a region that has both GPU time and host time.
  ///
  /// @param name The region's name. It is copied, so it may be built at run time.
  /// @param stream The stream to time; by default, the caller's default stream.
  template <bool PerThread = GPUTIME_DETAIL_PER_THREAD, class Build = GPUTIME_DETAIL_BUILD>
  [[nodiscard]] __attribute__((always_inline)) explicit async_timer(
      [[maybe_unused]] std::string_view name,
      [[maybe_unused]] cudaStream_t stream = nullptr) noexcept {
    if constexpr (regions_compiled) {
      if (!is_enabled()) return;
      frame_ = detail::open_async_region(name, detail::resolve_default_stream<PerThread>(stream),
                                         &Build::info);
    }
  }

  /// Opens a region that has only host time. It makes no CUDA call.
  ///
  /// @param name The region's name. It is copied, so it may be built at run time.
  [[nodiscard]] async_timer([[maybe_unused]] std::string_view name, host_only_t) noexcept {
    if constexpr (regions_compiled) {
      if (is_enabled()) frame_ = detail::open_async_region(name, nullptr, nullptr);
    }
  }

  /// @param other The timer whose region this one takes over.
  async_timer(async_timer&& other) noexcept { frame_ = std::exchange(other.frame_, nullptr); }

  /// Ends this timer's region.
  ///
  /// @param other The timer whose region this one takes over.
  /// @return This timer.
  async_timer& operator=(async_timer&& other) noexcept {
    async_timer previous{std::move(other)};
    std::swap(frame_, previous.frame_);
    return *this;
  }
};

}  // inline namespace
}  // namespace gputime
