#!/usr/bin/env bash
# Builds and runs both fuzzers. Called by `./dev fuzz`: fuzz.sh BUILD ENVIRONMENT SECONDS
set -euo pipefail
build=$1
prefix=$2
seconds=$3
tests=$(dirname "${BASH_SOURCE[0]}")/../tests
PATH=$prefix/bin:$PATH

cmake -G Ninja -S "$tests/fuzz" -B "$build" -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ \
  "-DCMAKE_PREFIX_PATH=$prefix" "-DCMAKE_BUILD_RPATH=$prefix/lib" >/dev/null
cmake --build "$build" --parallel "$(nproc)"

fuzz() {
  mkdir -p "$build/corpus/$1"
  "$build/$1" -max_total_time="$seconds" -max_len=4096 -timeout=10 -rss_limit_mb=8192 \
    -artifact_prefix="$tests/fuzz/inputs/$1/" "$build/corpus/$1" "$tests/fuzz/inputs/$1" "${@:2}" \
    >"$build/$1.log" 2>&1 || {
    tail -n 40 "$build/$1.log"
    return 1
  }
  echo "$1: $(tail -n 1 "$build/$1.log")"
}

fuzz reply_decoder &
status=0
fuzz case_reader "$tests/cases" || status=1
wait $! || status=1
exit $status
