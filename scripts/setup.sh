# Finds or installs what ./dev needs. Sourced from the root of the checkout.

# The prefix into which install_catch2 installs. CMake and scripts/tidy read it.
export Catch2_ROOT=${Catch2_ROOT:-$PWD/build/catch2}

has_command() { command -v "$1" >/dev/null; }

find_toolkit() {
  has_command nvcc || PATH=$PATH:/usr/local/cuda/bin
  if ! has_command nvcc; then
    echo "dev: no nvcc on PATH or in /usr/local/cuda/bin; install CUDA Toolkit 12.4 or later" >&2
    exit 1
  fi
  find_host_compiler
  # The nvcc on PATH may be a wrapper script outside the Toolkit, so query its real directory.
  local bin_directory
  bin_directory=$(nvcc --dryrun -E -x cu /dev/null 2>&1 | sed -n 's/^#\$ _HERE_=//p')
  export CUDAToolkit_ROOT=${CUDAToolkit_ROOT:-$(realpath "$bin_directory/..")}
}

can_run_nvcc() { nvcc -E -x cu /dev/null "$@" &>/dev/null; }

# If nvcc rejects the default GCC as too new, selects the newest GCC that it accepts.
find_host_compiler() {
  local compiler
  [[ -z ${CUDAHOSTCXX:-} ]] && can_run_nvcc && return
  for compiler in ${CUDAHOSTCXX:-g++-15 g++-14 g++-13 g++-12}; do
    compiler=$(command -v "$compiler") && can_run_nvcc -ccbin "$compiler" || continue
    # CUDAHOSTCXX is for CMake; NVCC_PREPEND_FLAGS is for scripts that call nvcc directly.
    export CUDAHOSTCXX=$compiler NVCC_PREPEND_FLAGS="-ccbin $compiler ${NVCC_PREPEND_FLAGS:-}"
    return
  done
}

# Installs each given Debian package, unless it is installed or is a command on PATH.
install_packages() {
  local package missing=() sudo_prefix=()
  has_command apt-get || return 0  # Elsewhere, CMake downloads libraries and reports missing tools.
  for package; do
    has_command "${package%-build}" ||
      [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "dev: installing with apt: ${missing[*]}"
  ((EUID == 0)) || sudo_prefix=(sudo)
  "${sudo_prefix[@]}" apt-get update -qq
  "${sudo_prefix[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${missing[@]}"
}

install_catch2() {
  if ! grep -qs '^VERSION_CODENAME=bookworm' /etc/os-release; then
    install_packages catch2
  elif [[ -d $Catch2_ROOT/include/catch2 ]]; then
    return
  elif has_command micromamba; then
    # Debian 12 has only Catch2 2.
    echo "dev: installing Catch2 3.16.0 from conda-forge into $Catch2_ROOT"
    micromamba create --yes --quiet --no-deps --prefix "$Catch2_ROOT" -c conda-forge catch2=3.16.0
  else
    install_packages git ca-certificates  # For CMake to download it.
  fi
}

# Installs the oldest supported CUDA and GCC, with the newest libraries, for `./dev consumers`.
install_oldest_toolchain() {
  has_command micromamba && [[ $(uname -m) == x86_64 ]] || return 0
  export GPUTIME_OLDEST_TOOLCHAIN=$PWD/build/oldest
  [[ ! -x $GPUTIME_OLDEST_TOOLCHAIN/cuda/bin/nvcc ]] || return 0
  echo "dev: installing GCC 13 and part of CUDA 12.4 from conda-forge into $GPUTIME_OLDEST_TOOLCHAIN"
  micromamba create --yes --quiet --prefix "$GPUTIME_OLDEST_TOOLCHAIN/gcc" -c conda-forge \
    gxx_impl_linux-64=13 fmt nlohmann_json cli11
  # Without dependencies, which would include another host compiler.
  micromamba create --yes --quiet --no-deps --prefix "$GPUTIME_OLDEST_TOOLCHAIN/cuda" -c conda-forge \
    cuda-{nvcc,nvvm}-{tools,impl}=12.4 cuda-{nvcc-dev,crt-dev,cccl,driver-dev}_linux-64=12.4 \
    cuda-cudart{,-dev,-static}{,_linux-64}=12.4 cuda-{crt-tools,cupti,cupti-dev,nvtx-dev,nvml-dev}=12.4
}

# Also installs the given packages.
install_build_tools() {
  find_toolkit
  can_run_nvcc || { install_packages g++-12 && find_toolkit; }
  install_packages ninja-build libfmt-dev nlohmann-json3-dev libcli11-dev "$@"
}

install_test_tools() {
  install_build_tools ccache pkg-config libbenchmark-dev libopenmpi-dev openmpi-bin "$@"
  install_catch2
}

# For the tests of the package, the documentation and the HTML report.
install_consumer_tools() {
  local browser=()
  ! grep -qs '^ID=debian' /etc/os-release || browser=(chromium)  # Ubuntu's is a snap.
  install_packages gfortran git make python3 "${browser[@]}"
}
