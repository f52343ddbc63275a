// The CUDA runtime functions that gputime intercepts. The includer defines these macros:
//
//   GPUTIME_FUNCTION(symbol, suffix, parameter_count, describer)
//     `suffix` names the variant for the per-thread default stream, or is `_none`. `describer` is
//     an object of call_description.hpp or copy_description.hpp.
//   GPUTIME_STREAM_CREATION(symbol, parameter_count)
//   GPUTIME_CUSTOM(symbol), whose wrapper is written by hand.
//
// cmake/wrap_flags.cmake preprocesses this file with no header, and defines only CUDA_VERSION.

GPUTIME_CUSTOM(cudaDeviceReset)
GPUTIME_CUSTOM(cudaEventCreateWithFlags)
GPUTIME_CUSTOM(cuEventCreate)
GPUTIME_CUSTOM(cudaGetLastError)

GPUTIME_FUNCTION(__cudaLaunchKernel, _ptsz, 6, kernel)  // What `<<<>>>` calls in CUDA 13.
GPUTIME_FUNCTION(cudaLaunchKernel, _ptsz, 6, kernel)
GPUTIME_FUNCTION(cudaLaunchCooperativeKernel, _ptsz, 6, kernel)
GPUTIME_FUNCTION(cudaLaunchKernelExC, _ptsz, 3, configured_kernel)
GPUTIME_FUNCTION(cudaGraphLaunch, _ptsz, 2, graph)

GPUTIME_FUNCTION(cudaMemcpy, _ptds, 4, copy)
GPUTIME_FUNCTION(cudaMemcpyAsync, _ptsz, 5, copy)
GPUTIME_FUNCTION(cudaMemcpyPeer, _none, 5, peer_copy)
GPUTIME_FUNCTION(cudaMemcpyPeerAsync, _none, 6, peer_copy)
GPUTIME_FUNCTION(cudaMemcpyToSymbol, _ptds, 5, copy_to_symbol)
GPUTIME_FUNCTION(cudaMemcpyToSymbolAsync, _ptsz, 6, copy_to_symbol)
GPUTIME_FUNCTION(cudaMemcpyFromSymbol, _ptds, 5, copy_from_symbol)
GPUTIME_FUNCTION(cudaMemcpyFromSymbolAsync, _ptsz, 6, copy_from_symbol)
GPUTIME_FUNCTION(cudaMemcpyToArray, _ptds, 6, copy_to_array)
GPUTIME_FUNCTION(cudaMemcpyToArrayAsync, _ptsz, 7, copy_to_array)
GPUTIME_FUNCTION(cudaMemcpyFromArray, _ptds, 6, copy_from_array)
GPUTIME_FUNCTION(cudaMemcpyFromArrayAsync, _ptsz, 7, copy_from_array)
GPUTIME_FUNCTION(cudaMemcpyArrayToArray, _ptds, 8, copy_between_arrays)
GPUTIME_FUNCTION(cudaMemcpy2D, _ptds, 7, copy_2d)
GPUTIME_FUNCTION(cudaMemcpy2DAsync, _ptsz, 8, copy_2d)
GPUTIME_FUNCTION(cudaMemcpy2DToArray, _ptds, 8, copy_2d_to_array)
GPUTIME_FUNCTION(cudaMemcpy2DToArrayAsync, _ptsz, 9, copy_2d_to_array)
GPUTIME_FUNCTION(cudaMemcpy2DFromArray, _ptds, 8, copy_2d_from_array)
GPUTIME_FUNCTION(cudaMemcpy2DFromArrayAsync, _ptsz, 9, copy_2d_from_array)
GPUTIME_FUNCTION(cudaMemcpy2DArrayToArray, _ptds, 9, copy_2d_between_arrays)
GPUTIME_FUNCTION(cudaMemcpy3D, _ptds, 1, copy_3d)
GPUTIME_FUNCTION(cudaMemcpy3DAsync, _ptsz, 2, copy_3d)
GPUTIME_FUNCTION(cudaMemcpy3DPeer, _ptds, 1, copy_3d)
GPUTIME_FUNCTION(cudaMemcpy3DPeerAsync, _ptsz, 2, copy_3d)
#if CUDA_VERSION >= 13000
GPUTIME_FUNCTION(cudaMemcpyBatchAsync, _ptsz, 8, copy_batch)
GPUTIME_FUNCTION(cudaMemcpy3DBatchAsync, _ptsz, 4, copy_batch)
#elif CUDA_VERSION >= 12080
GPUTIME_FUNCTION(cudaMemcpyBatchAsync, _ptsz, 9, copy_batch)
GPUTIME_FUNCTION(cudaMemcpy3DBatchAsync, _ptsz, 5, copy_batch)
#endif

GPUTIME_FUNCTION(cudaMemset, _ptds, 3, memset)
GPUTIME_FUNCTION(cudaMemsetAsync, _ptsz, 4, memset)
GPUTIME_FUNCTION(cudaMemset2D, _ptds, 5, pitched_memset)
GPUTIME_FUNCTION(cudaMemset2DAsync, _ptsz, 6, pitched_memset)
GPUTIME_FUNCTION(cudaMemset3D, _ptds, 3, pitched_memset)
GPUTIME_FUNCTION(cudaMemset3DAsync, _ptsz, 4, pitched_memset)

#if CUDA_VERSION >= 13000
GPUTIME_FUNCTION(cudaMemPrefetchAsync, _ptsz, 5, prefetch)
GPUTIME_FUNCTION(cudaMemPrefetchBatchAsync, _ptsz, 8, prefetch)
GPUTIME_FUNCTION(cudaMemDiscardAndPrefetchBatchAsync, _ptsz, 8, prefetch)
#else
GPUTIME_FUNCTION(cudaMemPrefetchAsync, _ptsz, 4, prefetch)
GPUTIME_FUNCTION(cudaMemPrefetchAsync_v2, _ptsz, 5, prefetch)
#endif

GPUTIME_FUNCTION(cudaLaunchHostFunc, _ptsz, 3, host_function)
GPUTIME_FUNCTION(cudaStreamAddCallback, _ptsz, 4, host_function)

GPUTIME_FUNCTION(cudaStreamWaitEvent, _ptsz, 3, stream_wait)
#if CUDA_VERSION >= 13000
GPUTIME_FUNCTION(cudaWaitExternalSemaphoresAsync, _ptsz, 4, stream_wait)
#else
GPUTIME_FUNCTION(cudaWaitExternalSemaphoresAsync_v2, _ptsz, 4, stream_wait)
#endif

GPUTIME_FUNCTION(cudaMallocAsync, _ptsz, 3, allocation)
GPUTIME_FUNCTION(cudaMallocFromPoolAsync, _ptsz, 4, allocation)
GPUTIME_FUNCTION(cudaFreeAsync, _ptsz, 2, allocation)

GPUTIME_FUNCTION(cudaStreamSynchronize, _ptsz, 1, synchronization)
GPUTIME_FUNCTION(cudaEventSynchronize, _none, 1, synchronization)
GPUTIME_FUNCTION(cudaDeviceSynchronize, _none, 0, device_synchronization)
#if CUDA_VERSION < 13000
GPUTIME_FUNCTION(cudaThreadSynchronize, _none, 0, device_synchronization)
#endif
GPUTIME_FUNCTION(cudaFree, _none, 1, synchronization)
GPUTIME_FUNCTION(cudaFreeHost, _none, 1, synchronization)

GPUTIME_FUNCTION(cudaStreamBeginCapture, _ptsz, 2, capture_begin)
GPUTIME_FUNCTION(cudaStreamBeginCaptureToGraph, _ptsz, 6, capture_begin)

GPUTIME_STREAM_CREATION(cudaStreamCreate, 1)
GPUTIME_STREAM_CREATION(cudaStreamCreateWithFlags, 2)
GPUTIME_STREAM_CREATION(cudaStreamCreateWithPriority, 3)
GPUTIME_FUNCTION(cudaStreamDestroy, _none, 1, stream_destruction)
