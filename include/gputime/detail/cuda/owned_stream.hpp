#pragma once

#include <gputime/detail/cuda/context.hpp>
#include <gputime/detail/cuda/driver.hpp>

namespace gputime::detail {

/// A stream of gputime's own, whose functions throw `gputime::error` if the driver fails.
class GPUTIME_MAY_THROW owned_stream {
 public:
  /// Creates a stream with `flags` in the current context, or else uses `borrowed_stream`.
  owned_stream(context& owning_context, unsigned flags, CUstream borrowed_stream = nullptr)
      : context_{owning_context}, stream_{borrowed_stream}, is_owner_{borrowed_stream == nullptr} {
    if (is_owner_) require_success(get_driver().create_stream(&stream_, flags));
  }
  ~owned_stream() {
    if (is_owner_ && context_.is_alive()) get_driver().destroy_stream(stream_);
  }
  owned_stream(const owned_stream&) = delete;
  owned_stream& operator=(const owned_stream&) = delete;

  [[nodiscard]] CUstream get_handle() const noexcept { return stream_; }

  void record_event(CUevent event) const {
    require_success(get_driver().record_event(event, stream_));
  }
  void synchronize() const { require_success(get_driver().synchronize_stream(stream_)); }

 private:
  context& context_;
  CUstream stream_;
  bool is_owner_;
};

}  // namespace gputime::detail
