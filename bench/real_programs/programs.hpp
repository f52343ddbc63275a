// Three programs of the kinds that people run, instrumented without regard to gputime: no stop(),
// no also() and no warm-up. Each checks its own result.
#pragma once

#include <cuda_runtime_api.h>

#include <stdexcept>
#include <string>

namespace real_programs {

void run_conjugate_gradient(cudaStream_t stream);
void run_relaxation(cudaStream_t stream);
void run_training(cudaStream_t stream);

/// Throws unless `value`, which `name` describes, is less than `limit`.
inline void require_below(const std::string& name, double value, double limit) {
  if (value < limit) return;
  throw std::runtime_error{name + " is " + std::to_string(value / limit) + " times its limit"};
}

}  // namespace real_programs
