// The entry points used under `--default-stream per-thread`, where stream 0 is the calling thread's
// default stream.
#include <cuda_runtime_api.h>

#include <cstddef>

namespace {

cudaStream_t resolve_default_stream(cudaStream_t stream) {
  return stream != nullptr ? stream : cudaStreamPerThread;
}

}  // namespace

extern "C" {

// Declared by CUDA 12.8 and later only.
cudaError_t cudaStreamGetDevice(cudaStream_t stream, int* ordinal);

cudaError_t cudaLaunchKernel_ptsz(const void* symbol, dim3 grid, dim3 block, void** argument_values,
                                  std::size_t shared_memory_bytes, cudaStream_t stream) {
  return cudaLaunchKernel(symbol, grid, block, argument_values, shared_memory_bytes,
                          resolve_default_stream(stream));
}

cudaError_t __cudaLaunchKernel_ptsz(const void* kernel, dim3 grid, dim3 block,
                                    void** argument_values, std::size_t shared_memory_bytes,
                                    cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, argument_values, shared_memory_bytes,
                          resolve_default_stream(stream));
}

cudaError_t cudaLaunchKernelExC_ptsz(const cudaLaunchConfig_t* config, const void* symbol,
                                     void** argument_values) {
  if (config == nullptr) return cudaLaunchKernelExC(config, symbol, argument_values);
  cudaLaunchConfig_t resolved_config = *config;
  resolved_config.stream = resolve_default_stream(config->stream);
  return cudaLaunchKernelExC(&resolved_config, symbol, argument_values);
}

cudaError_t cudaLaunchHostFunc_ptsz(cudaStream_t stream, cudaHostFn_t function, void* data) {
  return cudaLaunchHostFunc(resolve_default_stream(stream), function, data);
}

cudaError_t cudaMallocAsync_ptsz(void** result, std::size_t size, cudaStream_t stream) {
  return cudaMallocAsync(result, size, resolve_default_stream(stream));
}

cudaError_t cudaFreeAsync_ptsz(void* pointer, cudaStream_t stream) {
  return cudaFreeAsync(pointer, resolve_default_stream(stream));
}

cudaError_t cudaMemcpyAsync_ptsz(void* destination, const void* source, std::size_t size,
                                 cudaMemcpyKind kind, cudaStream_t stream) {
  return cudaMemcpyAsync(destination, source, size, kind, resolve_default_stream(stream));
}

cudaError_t cudaMemsetAsync_ptsz(void* destination, int value, std::size_t size,
                                 cudaStream_t stream) {
  return cudaMemsetAsync(destination, value, size, resolve_default_stream(stream));
}

cudaError_t cudaEventRecord_ptsz(cudaEvent_t event, cudaStream_t stream) {
  return cudaEventRecord(event, resolve_default_stream(stream));
}

cudaError_t cudaGraphLaunch_ptsz(cudaGraphExec_t graph, cudaStream_t stream) {
  return cudaGraphLaunch(graph, resolve_default_stream(stream));
}

cudaError_t cudaStreamSynchronize_ptsz(cudaStream_t stream) {
  return cudaStreamSynchronize(resolve_default_stream(stream));
}

cudaError_t cudaStreamQuery_ptsz(cudaStream_t stream) {
  return cudaStreamQuery(resolve_default_stream(stream));
}

cudaError_t cudaStreamWaitEvent_ptsz(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return cudaStreamWaitEvent(resolve_default_stream(stream), event, flags);
}

cudaError_t cudaStreamGetId_ptsz(cudaStream_t stream, unsigned long long* id) {
  return cudaStreamGetId(resolve_default_stream(stream), id);
}

cudaError_t cudaStreamGetDevice_ptsz(cudaStream_t stream, int* ordinal) {
  return cudaStreamGetDevice(resolve_default_stream(stream), ordinal);
}

cudaError_t cudaStreamIsCapturing_ptsz(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return cudaStreamIsCapturing(resolve_default_stream(stream), status);
}

cudaError_t cudaStreamBeginCapture_ptsz(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return cudaStreamBeginCapture(resolve_default_stream(stream), mode);
}

cudaError_t cudaStreamEndCapture_ptsz(cudaStream_t stream, cudaGraph_t* graph) {
  return cudaStreamEndCapture(resolve_default_stream(stream), graph);
}

}  // extern "C"
