/* Links nothing, because libgcc.so in this directory links the C++ runtime later. */
