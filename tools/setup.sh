# shellcheck shell=bash
# Finds or installs what the build needs, by one of two routes. Sourced by ./dev.

: "${root:?}"
route=conda
build=${TENSORCHECK_BUILD:-$root/build}
environments=${TENSORCHECK_ENVIRONMENTS:-$root/.env}

cmake_options=()

debian_packages=(g++ cmake ninja-build ccache libtorch-dev libxtensor-dev libxtensor-blas-dev
  librapidcheck-dev libgtest-dev libcli11-dev nlohmann-json3-dev libfmt-dev libgmp-dev libmpfr-dev
  libsleef-dev python3-numpy python3-cloudpickle python3-pytest parallel nodejs)

say() { printf 'dev: %s\n' "$*" >&2; }

give_up() {
  say "$*"
  exit 2
}

conda_tool() { command -v micromamba || command -v mamba || command -v conda; }

# Creates the environment NAME from FILE, unless it was made from the same text before.
create_environment() {
  local prefix=$environments/$1 file=$2 tool
  cmp -s "$file" "$prefix/made-from.yml" && return
  tool=$(conda_tool) || give_up "the $1 environment needs micromamba, mamba or conda on PATH"
  say "creating a conda-forge environment in $prefix"
  rm -rf "$prefix"
  "$tool" env create --yes --quiet --prefix "$prefix" --file "$file" >&2 ||
    give_up "could not create the environment from $file"
  cp "$file" "$prefix/made-from.yml"
}

# The package asks for another BLAS than libtorch's, and we need only its headers.
fetch_xtensor_blas() {
  local prefix=$environments/xtensor-blas
  [[ -f $prefix/include/xtensor-blas/xlinalg.hpp ]] && return
  rm -rf "$prefix"
  "$(conda_tool)" create --yes --quiet --no-deps --override-channels --channel conda-forge \
    --prefix "$prefix" xtensor-blas=0.23.0 >&2 || give_up "could not fetch xtensor-blas"
}

use_conda() {
  local prefix=$environments/cpp
  create_environment cpp "$root/environment.yml"
  fetch_xtensor_blas
  export PATH=$prefix/bin:$PATH
  cmake_options=("-DCMAKE_PREFIX_PATH=$prefix" "-DCMAKE_BUILD_RPATH=$prefix/lib"
    "-DXTENSOR_BLAS_INCLUDE_DIR=$environments/xtensor-blas/include"
    "-DCMAKE_C_COMPILER=$prefix/bin/gcc" "-DCMAKE_CXX_COMPILER=$prefix/bin/g++")
}

say_what_to_install() {
  give_up "install micromamba, mamba or conda and run this again. Or install a C++20 compiler," \
    "CMake 3.25, Ninja, RapidCheck, GoogleTest, libtorch, xtensor, xtensor-blas, CLI11," \
    "nlohmann_json, fmt, SLEEF, GMP and MPFR, and pass --system."
}

install_debian_packages() {
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || give_up "as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "installing with apt: ${missing[*]}"
  if ! "${as_root[@]}" apt-get update -qq >&2 ||
    ! "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -qq --yes --no-install-recommends "${missing[@]}" >&2; then
    give_up "apt could not install: ${missing[*]}"
  fi
}

use_system() {
  say "using the system's packages"
  if command -v apt-get >/dev/null && command -v dpkg-query >/dev/null; then
    install_debian_packages "${debian_packages[@]}"
  elif ! { command -v cmake && command -v ninja && command -v c++; } >/dev/null; then
    say_what_to_install
  fi
}

set_up() {
  conda_tool >/dev/null || [[ -f $environments/cpp/made-from.yml ]] || route=system
  if [[ $route == conda ]]; then use_conda; else use_system; fi
}

# Configures $build with the preset NAME, afresh if it was last configured for the other route.
configure() {
  local preset=$1 options=("${cmake_options[@]}")
  if command -v ccache >/dev/null; then
    # Relative paths let one cache serve every checkout.
    export CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1 CCACHE_COMPILERCHECK=content
    options+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache)
  fi
  # Another compiler may warn of other things, and that should not stop a user's build.
  [[ $route == conda ]] && options+=(-DTENSORCHECK_WERROR=ON)
  # shellcheck disable=SC2034 # ./dev builds the wheel with the same.
  configured=("${options[@]}")
  [[ -f $build/build.ninja && $(cat "$build/route" 2>/dev/null) == "$route ${options[*]}" ]] && return
  mkdir -p "$build"
  if ! cmake --fresh --preset "$preset" -S "$root" -B "$build" "${options[@]}" >"$build/configure.log" 2>&1; then
    cat "$build/configure.log" >&2
    say_what_to_install
  fi
  echo "$route ${options[*]}" >"$build/route"
}
