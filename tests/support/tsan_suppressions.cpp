// nvcc's launch stub writes the kernel's address to a static variable. Every thread writes the same
// value, so the race is benign.
extern "C" const char* __tsan_default_suppressions() { return "race_top:__device_stub__\n"; }
