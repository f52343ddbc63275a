#include "probe.cuh"

void probe_legacy(cudaStream_t blocking_stream) { probe_default_stream("legacy", blocking_stream); }
