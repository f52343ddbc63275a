// Uses the kernels, and prewarms through the C interface, with no CUDA compiler in the project.
#include <gputime/gputime.h>
#include <gputime/error.hpp>
#include <gputime/kernels/coo_to_csr.hpp>
#include <gputime/kernels/jacobi.hpp>

#include <iostream>

int main() {
  const bool has_gpu = gputime_prewarm_current_device() == gputime_ok;
  try {
    const gputime::kernels::jacobi<float> solver{16, 16};
    const gputime::kernels::coo_to_csr<int, float> convert{16, 16, 16};
    return has_gpu ? 0 : 1;
  } catch (const gputime::error& error) {
    std::cout << error.what() << '\n';
    return has_gpu ? 1 : 0;
  }
}
