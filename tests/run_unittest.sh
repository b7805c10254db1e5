#!/usr/bin/env bash
# Runs a test of PythonTests.cmake:
# run_unittest.sh ONLY_WITH_ALL ONLY_WITH_CONDA BUILD VARIABLE DEFAULT_PYTHON TESTS...
set -euo pipefail
only_with_all=$1 only_with_conda=$2 build=$3 variable=$4
python=${!variable:-$5}
shift 5

skip() {
  echo "Skipped: $1"
  exit 77
}

[[ $only_with_all == FALSE || -n ${TENSORCHECK_TEST_ALL:-} ]] || skip "./dev test --all runs it"
[[ $only_with_conda == FALSE ]] || grep -qs ^conda "$build/route" || skip "it needs the conda-forge route"
[[ $python != none ]] || skip "$variable is none"
if ! command -v "$python" >/dev/null; then
  echo "There is no Python at $python. Run ./dev test, which sets one up, or name one in $variable."
  exit 1
fi
exec "$python" -m unittest --verbose "$@"
