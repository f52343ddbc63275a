// RAII owners of the CUDA resources that the larger examples use.
#pragma once

#include <gputime/check.hpp>

#include <cuda_runtime.h>

#include <cstddef>
#include <memory>
#include <vector>

struct cuda_deleter {
  void operator()(void* memory) const { cudaFree(memory); }
  void operator()(cudaStream_t stream) const { cudaStreamDestroy(stream); }
};

template <class T>
using device_array = std::unique_ptr<T, cuda_deleter>;

inline std::unique_ptr<CUstream_st, cuda_deleter> make_stream() {
  cudaStream_t stream = nullptr;
  GPUTIME_CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return {stream, {}};
}

template <class T>
device_array<T> allocate_device_array(std::size_t count) {
  T* memory = nullptr;
  GPUTIME_CHECK(cudaMalloc(&memory, count * sizeof(T)));
  return device_array<T>{memory};
}

template <class T>
void upload(const std::vector<T>& source, const device_array<T>& destination, cudaStream_t stream) {
  GPUTIME_CHECK(cudaMemcpyAsync(destination.get(), source.data(), source.size() * sizeof(T),
                                cudaMemcpyHostToDevice, stream));
}

template <class T>
void download(const device_array<T>& source, std::vector<T>& destination, cudaStream_t stream) {
  GPUTIME_CHECK(cudaMemcpyAsync(destination.data(), source.get(), destination.size() * sizeof(T),
                                cudaMemcpyDeviceToHost, stream));
}
