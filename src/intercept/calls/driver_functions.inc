// The CUDA driver functions that gputime intercepts, by linker wrappers and by CUPTI callbacks.
// runtime_functions.inc describes the macros.

GPUTIME_FUNCTION(cuLaunchKernel, _ptsz, 11, kernel)
GPUTIME_FUNCTION(cuLaunchCooperativeKernel, _ptsz, 10, kernel)
GPUTIME_FUNCTION(cuLaunchKernelEx, _ptsz, 4, configured_kernel)
GPUTIME_FUNCTION(cuLaunch, _none, 1, kernel)
GPUTIME_FUNCTION(cuLaunchGrid, _none, 3, kernel)
GPUTIME_FUNCTION(cuLaunchGridAsync, _none, 4, kernel)
GPUTIME_FUNCTION(cuGraphLaunch, _ptsz, 2, graph)

GPUTIME_FUNCTION(cuMemcpy, _ptds, 3, unified_copy)
GPUTIME_FUNCTION(cuMemcpyAsync, _ptsz, 4, unified_copy)
GPUTIME_FUNCTION(cuMemcpyPeer, _ptds, 5, peer_copy)
GPUTIME_FUNCTION(cuMemcpyPeerAsync, _ptsz, 6, peer_copy)
GPUTIME_FUNCTION(cuMemcpyHtoD_v2, _ptds, 3, typed_copy)
GPUTIME_FUNCTION(cuMemcpyHtoDAsync_v2, _ptsz, 4, typed_copy)
GPUTIME_FUNCTION(cuMemcpyDtoH_v2, _ptds, 3, typed_copy)
GPUTIME_FUNCTION(cuMemcpyDtoHAsync_v2, _ptsz, 4, typed_copy)
GPUTIME_FUNCTION(cuMemcpyDtoD_v2, _ptds, 3, typed_copy)
GPUTIME_FUNCTION(cuMemcpyDtoDAsync_v2, _ptsz, 4, typed_copy)
GPUTIME_FUNCTION(cuMemcpyDtoA_v2, _ptds, 4, typed_copy_to_array)
GPUTIME_FUNCTION(cuMemcpyHtoA_v2, _ptds, 4, typed_copy_to_array)
GPUTIME_FUNCTION(cuMemcpyHtoAAsync_v2, _ptsz, 5, typed_copy_to_array)
GPUTIME_FUNCTION(cuMemcpyAtoD_v2, _ptds, 4, typed_copy_from_array)
GPUTIME_FUNCTION(cuMemcpyAtoH_v2, _ptds, 4, typed_copy_from_array)
GPUTIME_FUNCTION(cuMemcpyAtoHAsync_v2, _ptsz, 5, typed_copy_from_array)
GPUTIME_FUNCTION(cuMemcpyAtoA_v2, _ptds, 5, typed_copy_between_arrays)
GPUTIME_FUNCTION(cuMemcpy2D_v2, _ptds, 1, pitched_copy)
GPUTIME_FUNCTION(cuMemcpy2DUnaligned_v2, _ptds, 1, pitched_copy)
GPUTIME_FUNCTION(cuMemcpy2DAsync_v2, _ptsz, 2, pitched_copy)
GPUTIME_FUNCTION(cuMemcpy3D_v2, _ptds, 1, pitched_copy)
GPUTIME_FUNCTION(cuMemcpy3DAsync_v2, _ptsz, 2, pitched_copy)
GPUTIME_FUNCTION(cuMemcpy3DPeer, _ptds, 1, pitched_copy)
GPUTIME_FUNCTION(cuMemcpy3DPeerAsync, _ptsz, 2, pitched_copy)
#if CUDA_VERSION >= 13000
GPUTIME_FUNCTION(cuMemcpyBatchAsync_v2, _ptsz, 8, copy_batch)
GPUTIME_FUNCTION(cuMemcpy3DBatchAsync_v2, _ptsz, 4, copy_batch)
#elif CUDA_VERSION >= 12080
GPUTIME_FUNCTION(cuMemcpyBatchAsync, _ptsz, 9, copy_batch)
GPUTIME_FUNCTION(cuMemcpy3DBatchAsync, _ptsz, 5, copy_batch)
#endif

GPUTIME_FUNCTION(cuMemsetD8_v2, _ptds, 3, memset)
GPUTIME_FUNCTION(cuMemsetD16_v2, _ptds, 3, memset_16_bit)
GPUTIME_FUNCTION(cuMemsetD32_v2, _ptds, 3, memset_32_bit)
GPUTIME_FUNCTION(cuMemsetD8Async, _ptsz, 4, memset)
GPUTIME_FUNCTION(cuMemsetD16Async, _ptsz, 4, memset_16_bit)
GPUTIME_FUNCTION(cuMemsetD32Async, _ptsz, 4, memset_32_bit)
GPUTIME_FUNCTION(cuMemsetD2D8_v2, _ptds, 5, pitched_memset)
GPUTIME_FUNCTION(cuMemsetD2D16_v2, _ptds, 5, pitched_memset)
GPUTIME_FUNCTION(cuMemsetD2D32_v2, _ptds, 5, pitched_memset)
GPUTIME_FUNCTION(cuMemsetD2D8Async, _ptsz, 6, pitched_memset)
GPUTIME_FUNCTION(cuMemsetD2D16Async, _ptsz, 6, pitched_memset)
GPUTIME_FUNCTION(cuMemsetD2D32Async, _ptsz, 6, pitched_memset)

GPUTIME_FUNCTION(cuMemPrefetchAsync_v2, _ptsz, 5, prefetch)
#if CUDA_VERSION >= 13000
GPUTIME_FUNCTION(cuMemPrefetchBatchAsync, _ptsz, 8, prefetch)
GPUTIME_FUNCTION(cuMemDiscardAndPrefetchBatchAsync, _ptsz, 8, prefetch)
#else
GPUTIME_FUNCTION(cuMemPrefetchAsync, _ptsz, 4, prefetch)
#endif

GPUTIME_FUNCTION(cuLaunchHostFunc, _ptsz, 3, host_function)
GPUTIME_FUNCTION(cuStreamAddCallback, _ptsz, 4, host_function)

GPUTIME_FUNCTION(cuStreamWaitEvent, _ptsz, 3, stream_wait)
GPUTIME_FUNCTION(cuStreamWaitValue32_v2, _ptsz, 4, stream_wait)
GPUTIME_FUNCTION(cuStreamWaitValue64_v2, _ptsz, 4, stream_wait)
GPUTIME_FUNCTION(cuStreamBatchMemOp_v2, _ptsz, 4, stream_wait)
GPUTIME_FUNCTION(cuWaitExternalSemaphoresAsync, _ptsz, 4, stream_wait)

GPUTIME_FUNCTION(cuMemAllocAsync, _ptsz, 3, allocation)
GPUTIME_FUNCTION(cuMemAllocFromPoolAsync, _ptsz, 4, allocation)
GPUTIME_FUNCTION(cuMemFreeAsync, _ptsz, 2, allocation)

GPUTIME_FUNCTION(cuStreamSynchronize, _ptsz, 1, synchronization)
GPUTIME_FUNCTION(cuEventSynchronize, _none, 1, synchronization)
GPUTIME_FUNCTION(cuCtxSynchronize, _none, 0, device_synchronization)
#if CUDA_VERSION >= 13000
GPUTIME_FUNCTION(cuCtxSynchronize_v2, _none, 1, synchronization)
#endif
GPUTIME_FUNCTION(cuMemFree_v2, _none, 1, synchronization)
GPUTIME_FUNCTION(cuMemFreeHost, _none, 1, synchronization)

GPUTIME_FUNCTION(cuStreamBeginCapture_v2, _ptsz, 2, capture_begin)
GPUTIME_FUNCTION(cuStreamBeginCaptureToGraph, _ptsz, 6, capture_begin)

GPUTIME_STREAM_CREATION(cuStreamCreate, 2)
GPUTIME_STREAM_CREATION(cuStreamCreateWithPriority, 3)
#if CUDA_VERSION >= 12050
GPUTIME_STREAM_CREATION(cuGreenCtxStreamCreate, 4)
#endif
GPUTIME_FUNCTION(cuStreamDestroy_v2, _none, 1, stream_destruction)
