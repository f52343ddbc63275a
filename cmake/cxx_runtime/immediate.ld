/* Links the C++ runtime at once: in a static link, or if dynamic/ is not searched. */
INPUT(-lstdc++)
