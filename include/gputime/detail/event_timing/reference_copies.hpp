#pragma once

#include <gputime/detail/cuda/context.hpp>
#include <gputime/detail/cuda/driver.hpp>

#include <cstddef>
#include <cstdint>

namespace gputime::detail {

/// The shortest operations that a stream can run, from which the cost of events is measured. They
/// need no module, which could not be loaded while any kernel runs. The context must be current,
/// and its `setup_mutex` must be held during construction.
class GPUTIME_MAY_THROW reference_copies {
 public:
  /// The context keeps the memory, because freeing it would wait for running kernels.
  explicit reference_copies(context& owning_context) : memory_{owning_context.reference_memory} {
    static const decltype(&cuMemHostAlloc) allocate_pinned = driver_symbol{"cuMemHostAlloc"};
    if (memory_.device == 0)
      require_success(get_driver().allocate_memory(&memory_.device, 2 * size));
    if (memory_.pinned == nullptr) require_success(allocate_pinned(&memory_.pinned, size, 0));
  }

  /// A copy within the device, which the driver runs as a kernel that loads and stores one word.
  void launch_kernel(CUstream stream) const {
    static const decltype(&cuMemcpyDtoDAsync) copy = driver_symbol{"cuMemcpyDtoDAsync_v2"};
    submit_copy(copy, memory_.device + size, stream);
  }

  void download_to_pinned(CUstream stream) const { download(memory_.pinned, stream); }

  /// Waits for the copy.
  void download_to_pageable(CUstream stream) const {
    std::uint64_t destination = 0;
    download(&destination, stream);
  }

 private:
  static constexpr std::size_t size = sizeof(std::uint64_t);

  void download(void* destination, CUstream stream) const {
    static const decltype(&cuMemcpyDtoHAsync) copy = driver_symbol{"cuMemcpyDtoHAsync_v2"};
    submit_copy(copy, destination, stream);
  }

  template <class Function, class Address>
  void submit_copy(Function copy, Address destination, CUstream stream) const {
    runtime_hooks* const hooks = get_process_state().hooks;
    if (hooks != nullptr) hooks->set_internal_activity(true);
    const CUresult status = copy(destination, memory_.device, size, stream);
    if (hooks != nullptr) hooks->set_internal_activity(false);
    require_success(status);
  }

  context::allocations& memory_;
};

}  // namespace gputime::detail
