# A relocatable package, for find_package and for pkg-config.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/gputime)
set(private_dir ${CMAKE_INSTALL_LIBDIR}/gputime)
file(RELATIVE_PATH includedir_from_libdir
  ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(GET CUDAToolkit_INCLUDE_DIRS 0 cuda_includedir)

function(gputime_install_pkg_config name requires cflags libs)
  configure_file(cmake/gputime.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

install(DIRECTORY include/gputime TYPE INCLUDE)
install(TARGETS gputime gputime_core gputime_headers gputime_linker_wrappers EXPORT gputime
  OBJECTS DESTINATION ${private_dir})
install(EXPORT gputime NAMESPACE gputime:: FILE gputime-targets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(gputime-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/gputime-config.cmake ${PROJECT_BINARY_DIR}/gputime-config-version.cmake
  DESTINATION ${package_dir})

# pkg-config needs the object under a name that does not depend on CMake's version or build type.
install(FILES $<TARGET_OBJECTS:gputime_linker_wrappers> RENAME reset.o
  DESTINATION ${private_dir})
# pkg-config also removes a repeated -Xlinker, so the flags are passed in a response file.
list(JOIN gputime_wrap_flags " -Xlinker " wrap_flags)
file(WRITE ${PROJECT_BINARY_DIR}/wrap.rsp "${wrap_flags}\n")
install(FILES ${PROJECT_BINARY_DIR}/wrap.rsp DESTINATION ${private_dir})
# C and Fortran links need the C++ runtime, but a plain -lstdc++ would precede the compiler's own and
# defeat -static-libstdc++. These linker scripts add it at the end of a dynamic link instead.
install(FILES cmake/cxx_runtime/immediate.ld RENAME libgputime_cxx.a TYPE LIB)
install(FILES cmake/cxx_runtime/deferred.ld RENAME libgputime_cxx.so DESTINATION ${private_dir}/dynamic)
install(FILES cmake/cxx_runtime/libgcc.ld RENAME libgcc.so DESTINATION ${private_dir}/dynamic)
# CMake and Meson replace -l options with paths, and drop -L options. The prefix = (the sysroot)
# hides dynamic/ from them, so that they find libgputime_cxx.a.
# -Xlinker and -lpthread, because nvcc accepts neither -Wl nor -pthread.
string(JOIN " " libs [[${libdir}/gputime/reset.o -L=${libdir}/gputime/dynamic -L${libdir}]]
  [[-lgputime_nonshared -lgputime -lgputime_cxx -lm -ldl -lpthread]]
  [[-Xlinker @${libdir}/gputime/wrap.rsp]])
gputime_install_pkg_config(gputime "" [[-I${includedir} -I${cuda_includedir}]] "${libs}")

if(GPUTIME_BUILD_KERNELS)
  install(TARGETS gputime_kernels EXPORT gputime)
  gputime_install_pkg_config(gputime-kernels gputime "" [[-L${libdir} -lgputime_kernels]])
endif()

# A .mod file is specific to one compiler, so the source is installed for the others.
install(DIRECTORY src/bindings/fortran DESTINATION ${CMAKE_INSTALL_DATADIR}/gputime
  FILES_MATCHING PATTERN *.f90)
if(GPUTIME_BUILD_FORTRAN)
  install(TARGETS gputime_fortran EXPORT gputime)
  install(FILES $<TARGET_PROPERTY:gputime_fortran,Fortran_MODULE_DIRECTORY>/gputime.mod
    DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/gputime/fortran)
  gputime_install_pkg_config(gputime-fortran gputime
    [[-I${includedir}/gputime/fortran]] [[-L${libdir} -lgputime_fortran]])
endif()

if(GPUTIME_BUILD_COMMAND)
  install(TARGETS gputime_command)
  install(TARGETS gputime_inject DESTINATION ${private_dir})
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_SYSTEM_NAME ${CMAKE_SYSTEM_PROCESSOR}-cuda${CUDAToolkit_VERSION_MAJOR})
  include(CPack)
endif()
