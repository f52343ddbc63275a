// gputime for C99. It needs no CUDA header, and only prewarming needs a CUDA runtime.
//
//     gputime_prewarm_all_devices();
//     gputime_begin("step", stream);
//     launch_step(stream);
//     gputime_end("step");
//
// The report is printed to stderr at exit. A region belongs to the thread that began it, and nests
// with C++ and Fortran regions.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/// The pointee type of both `cudaStream_t` and `CUstream`.
struct CUstream_st;

/// The result of a call. No failure is fatal, and `gputime_message` describes the most recent one.
enum gputime_status {
  gputime_ok = 0,
  gputime_bad_argument = 1,  ///< A null pointer.
  gputime_mismatch = 2,      ///< The region is not this thread's innermost, or none is open.
  gputime_too_deep = 3,      ///< This thread has 4,096 regions open.
  gputime_not_ready = 4,     ///< There is no GPU, or one could not be prewarmed.
  gputime_failed = 5         ///< Any other failure, such as a file that cannot be written.
};

#pragma GCC visibility push(default)

/// @return A description of this thread's most recent failure, valid until its next failure, or ""
///   if there was none.
const char* gputime_message(void);

/// Incurs CUDA's startup costs on all visible devices now, so that they are not attributed to a
/// region.
///
/// @return `gputime_ok`, or `gputime_not_ready` if there is no device or prewarming one failed.
enum gputime_status gputime_prewarm_all_devices(void);

/// Prewarms only the calling thread's current device.
///
/// @return `gputime_ok`, or `gputime_not_ready` if there is no device or prewarming it failed.
enum gputime_status gputime_prewarm_current_device(void);

/// Prewarms only device `local rank % device count`, which the caller must still select.
///
/// @param device Receives the device number, or -1 if there is no device. May be null.
/// @return `gputime_ok`, or `gputime_not_ready` if there is no device or prewarming it failed.
enum gputime_status gputime_prewarm_local_rank_device(int* device);

/// Writes the profile that has been recorded so far.
///
/// @param destination "stderr", "stdout" or a path, as in `GPUTIME_OUTPUT`.
/// @return `gputime_ok`, `gputime_bad_argument` if `destination` is null, or `gputime_failed` if
///   writing fails.
enum gputime_status gputime_write(const char* destination);

/// Discards all closed calls, for example after a warm-up. Open regions are not affected.
///
/// @return `gputime_ok`, or `gputime_failed`.
enum gputime_status gputime_reset(void);

// The exported forms of the inline functions below. GPUTIME_DISABLE does not affect them.

/// `gputime_begin` for a name that is not null-terminated.
///
/// @param name The region's name, which is copied.
/// @param length The length of `name` in bytes.
/// @param stream The stream to time. Null always means the legacy default stream.
/// @return As for `gputime_begin`.
enum gputime_status gputime_begin_n(const char* name, size_t length, struct CUstream_st* stream);

/// `gputime_begin_host` for a name that is not null-terminated.
///
/// @param name The region's name, which is copied.
/// @param length The length of `name` in bytes.
/// @return As for `gputime_begin`.
enum gputime_status gputime_begin_host_n(const char* name, size_t length);

/// `gputime_end` for a name that is not null-terminated.
///
/// @param name The region's name.
/// @param length The length of `name` in bytes.
/// @return As for `gputime_end`.
enum gputime_status gputime_end_n(const char* name, size_t length);

/// Implements `gputime_stop`.
///
/// @return `gputime_ok`, or `gputime_mismatch` if no region is open.
enum gputime_status gputime_stop_innermost(void);

/// Implements `gputime_tag`.
///
/// @param number The label.
/// @return `gputime_ok`, or `gputime_mismatch` if no region is open.
enum gputime_status gputime_tag_innermost(int64_t number);

/// Implements `gputime_bytes` and `gputime_flops`.
///
/// @param bytes The number of bytes read and written to add.
/// @param flops The number of floating-point operations to add.
/// @return `gputime_ok`, or `gputime_mismatch` if no region is open.
enum gputime_status gputime_declare_innermost(double bytes, double flops);

#pragma GCC visibility pop

#ifdef GPUTIME_DISABLE
#define GPUTIME_DETAIL_IF_ENABLED(call) (0 ? (call) : gputime_ok)
#else
#define GPUTIME_DETAIL_IF_ENABLED(call) (call)
#endif

static inline size_t gputime_detail_get_length(const char* name) { return name ? strlen(name) : 0; }

/// Begins a region on a stream. It never waits for the GPU.
///
/// @param name The region's name, which is copied.
/// @param stream The stream to time. Null means this translation unit's default stream, as in a
///   kernel launch.
/// @return `gputime_ok`, `gputime_bad_argument` if `name` is null, or `gputime_too_deep`.
static inline enum gputime_status gputime_begin(const char* name, struct CUstream_st* stream) {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
  if (!stream) stream = (struct CUstream_st*)0x2;  // cudaStreamPerThread
#endif
  return GPUTIME_DETAIL_IF_ENABLED(gputime_begin_n(name, gputime_detail_get_length(name), stream));
}

/// Begins a region that has only host time. It makes no CUDA call.
///
/// @param name The region's name, which is copied.
/// @return As for `gputime_begin`.
static inline enum gputime_status gputime_begin_host(const char* name) {
  return GPUTIME_DETAIL_IF_ENABLED(gputime_begin_host_n(name, gputime_detail_get_length(name)));
}

/// Ends this thread's innermost open region named `name`, and any regions still open inside it.
///
/// @param name The name with which the region began.
/// @return `gputime_ok`, `gputime_bad_argument` if `name` is null, or `gputime_mismatch` if inner
///   regions also ended, or if no open region has that name, in which case none ends.
static inline enum gputime_status gputime_end(const char* name) {
  return GPUTIME_DETAIL_IF_ENABLED(gputime_end_n(name, gputime_detail_get_length(name)));
}

/// Ends the innermost region's GPU timing, for example before a synchronization. Its host time
/// continues until `gputime_end`.
///
/// @return `gputime_ok`, or `gputime_mismatch` if no region is open.
static inline enum gputime_status gputime_stop(void) {
  return GPUTIME_DETAIL_IF_ENABLED(gputime_stop_innermost());
}

/// Labels the current call of the innermost region.
///
/// @param number The label, such as a step number.
/// @return `gputime_ok`, or `gputime_mismatch` if no region is open.
static inline enum gputime_status gputime_tag(int64_t number) {
  return GPUTIME_DETAIL_IF_ENABLED(gputime_tag_innermost(number));
}

/// Adds to the memory traffic of the current call of the innermost region.
///
/// @param count The number of bytes read and written.
/// @return `gputime_ok`, or `gputime_mismatch` if no region is open.
static inline enum gputime_status gputime_bytes(double count) {
  return GPUTIME_DETAIL_IF_ENABLED(gputime_declare_innermost(count, 0));
}

/// Adds to the arithmetic work of the current call of the innermost region.
///
/// @param count The number of floating-point operations.
/// @return `gputime_ok`, or `gputime_mismatch` if no region is open.
static inline enum gputime_status gputime_flops(double count) {
  return GPUTIME_DETAIL_IF_ENABLED(gputime_declare_innermost(0, count));
}

#ifdef __cplusplus
}
#endif
