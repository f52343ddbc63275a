// The public functions. They stay in one file, so that using any of them links `start_library`.
#include <gputime/detail/linked_library.hpp>
#include <gputime/detail/process_state.hpp>

#include <atomic>

#include "session/injection_api.hpp"
#include "session/process_lifetime.hpp"
#include "session/profiler_interface.hpp"

namespace gputime {
namespace {

const std::atomic<bool> never_disabled{false};

std::atomic<detail::process_state*> cached_process_state{nullptr};

/// Another copy of the library may already have started the profiler.
[[gnu::cold, gnu::noinline]] detail::process_state* start_and_cache_state() {
  session::start_profiler();
  detail::regions_disabled = &detail::get_process_state().regions_disabled;
  return cached_process_state = &detail::get_process_state();
}

session::profiler_interface& get_profiler() {
  detail::process_state* state = cached_process_state.load(std::memory_order_acquire);
  if (state == nullptr) state = start_and_cache_state();
  return *static_cast<session::profiler_interface*>(state->hooks.load(std::memory_order_acquire));
}

}  // namespace

profile snapshot() { return get_profiler().take_snapshot(); }

profile snapshot_and_reset() { return get_profiler().take_snapshot_and_reset(); }

void reset() { get_profiler().reset(); }

settings current_settings() { return get_profiler().get_settings(); }

void configure(const settings& new_settings) { get_profiler().configure(new_settings); }

void session::attach_to_program(bool prints_launches) noexcept {
  get_profiler().attach_to_program(prints_launches);
}

detail::frame* session::open_nvtx_range(std::string_view name) noexcept {
  return get_profiler().open_nvtx_range(name);
}

void session::discard_warm_up() noexcept { get_profiler().discard_warm_up(); }

namespace detail {

std::atomic<const std::atomic<bool>*> regions_disabled{&never_disabled};

runtime_hooks* start_library() noexcept { return &get_profiler(); }

frame* open_region(std::string_view name, cudaStream_t stream,
                   const translation_unit_info* source) noexcept {
  return get_profiler().open_region(name, stream, source);
}

frame* open_async_region(std::string_view name, cudaStream_t stream,
                         const translation_unit_info* source) noexcept {
  return get_profiler().open_async_region(name, stream, source);
}

void close_region(frame& open) noexcept { get_profiler().close_region(open); }

frame* open_next_region(frame& open, std::string_view name) noexcept {
  return get_profiler().open_next_region(open, name);
}

void stop_region(frame& open) noexcept { get_profiler().stop_region(open); }

void add_region_stream(frame& open, cudaStream_t stream) noexcept {
  get_profiler().add_region_stream(open, stream);
}

void tag_region(frame& open, std::int64_t number) noexcept {
  get_profiler().tag_region(open, number);
}

void add_region_work(frame& open, double bytes, double flops) noexcept {
  get_profiler().add_region_work(open, bytes, flops);
}

}  // namespace detail
}  // namespace gputime
