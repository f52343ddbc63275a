/* A compiler passes -lgcc after its own C++ runtime, if any, so the shared runtime is used here only
   for symbols that are still undefined. */
GROUP(AS_NEEDED(-lstdc++ -lm) -l:libgcc.a)
