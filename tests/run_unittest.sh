#!/usr/bin/env bash
# Runs a test of PythonTests.cmake: run_unittest.sh ONLY_WITH_ALL VARIABLE DEFAULT_PYTHON TESTS...
set -euo pipefail
only_with_all=$1 variable=$2
python=${!variable:-$3}
shift 3

skip() {
  echo "Skipped: $1"
  exit 77
}

[[ $only_with_all == FALSE || -n ${TENSORCHECK_TEST_ALL:-} ]] || skip "./dev test --all runs it"
[[ $python != none ]] || skip "$variable is none"
if ! command -v "$python" >/dev/null; then
  echo "There is no Python at $python. Run ./dev test, which sets one up, or name one in $variable."
  exit 1
fi
exec "$python" -m unittest --verbose "$@"
