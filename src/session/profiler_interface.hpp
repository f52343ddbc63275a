#pragma once

#include <gputime/detail/runtime_hooks.hpp>
#include <gputime/profile.hpp>
#include <gputime/region.hpp>
#include <gputime/settings.hpp>

#include <cstdint>
#include <string_view>

namespace gputime::session {

/// The library as the public functions see it. A process may hold several copies of its code, one
/// in each plugin that links it statically; through this interface they all call the first that was
/// used. Changing it requires a new ELF note type in detail/process_state.hpp.
class profiler_interface : public detail::runtime_hooks {
 public:
  using frame = detail::frame;

  // See gputime/region.hpp.
  virtual frame* open_region(std::string_view name, cudaStream_t stream,
                             const detail::translation_unit_info* source) noexcept = 0;
  virtual frame* open_async_region(std::string_view name, cudaStream_t stream,
                                   const detail::translation_unit_info* source) noexcept = 0;
  virtual void close_region(frame& open) noexcept = 0;
  virtual frame* open_next_region(frame& open, std::string_view name) noexcept = 0;
  virtual void stop_region(frame& open) noexcept = 0;
  virtual void add_region_stream(frame& open, cudaStream_t stream) noexcept = 0;
  virtual void tag_region(frame& open, std::int64_t number) noexcept = 0;
  virtual void add_region_work(frame& open, double bytes, double flops) noexcept = 0;

  // See session/injection_api.hpp.
  virtual void attach_to_program(bool prints_launches) noexcept = 0;
  virtual frame* open_nvtx_range(std::string_view name) noexcept = 0;
  virtual void discard_warm_up() noexcept = 0;

  // See gputime/profile.hpp and gputime/settings.hpp.
  virtual profile take_snapshot() = 0;
  virtual profile take_snapshot_and_reset() = 0;
  virtual void reset() = 0;
  virtual settings get_settings() = 0;
  virtual void configure(const settings& requested) = 0;

 protected:
  ~profiler_interface() = default;
};

}  // namespace gputime::session
