// Linked into the program itself, so that it sees the program's own CUDA runtime, if there is one.
#include "bindings/thread_state.hpp"

#pragma weak cudaPeekAtLastError
#pragma weak cudaGetErrorName

namespace {

cudaError_t peek_last_error_if_linked() {
  return &cudaPeekAtLastError != nullptr ? cudaPeekAtLastError() : cudaSuccess;
}

const gputime::detail::translation_unit_info program_source{peek_last_error_if_linked,
                                                            cudaGetErrorName, false, 0};

}  // namespace

gputime_status gputime_begin_n(const char* name, size_t length, cudaStream_t stream) {
  return gputime::bindings::begin_region(
      name, length, gputime::detail::resolve_default_stream<false>(stream), &program_source);
}
