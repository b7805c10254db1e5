#!/usr/bin/env bash
# Runs every linter. Called by `./dev lint`, which puts them on PATH: lint.sh BUILD [--fix]
set -euo pipefail
build=$1
cd "$(dirname "${BASH_SOURCE[0]}")/.."

for tool in clang-format clang-tidy run-clang-tidy shellcheck ruff mypy biome; do
  command -v "$tool" >/dev/null || {
    echo "lint: $tool is missing; the conda-forge route of ./dev installs every linter" >&2
    exit 2
  }
done

sources() { git ls-files --cached --others --exclude-standard -- "$@"; }

biome_options=(--error-on-warnings --indent-style=space --line-width=100)

if [[ ${2:-} == --fix ]]; then
  sources '*.cpp' '*.hpp' | xargs clang-format -i
  sources '*.py' | xargs -r ruff check --quiet --select I --fix
  sources '*.py' | xargs -r ruff format --quiet
  sources '*.mjs' | xargs biome check --write "${biome_options[@]}"
fi

echo "lint: clang-format, shellcheck, ruff, mypy, biome"
sources '*.cpp' '*.hpp' | xargs clang-format --dry-run --Werror
sources '*.sh' dev .ci/run | xargs shellcheck --external-sources
sources '*.py' | xargs -r ruff format --quiet --check
sources '*.py' | xargs -r ruff check --quiet
sources '*.py' ':!tests/' | xargs -r mypy --strict --no-error-summary
sources '*.mjs' | xargs biome check "${biome_options[@]}"

echo "lint: clang-tidy"
# conda-forge's clang-tidy does not look in the environment for headers, as its g++ does, and comes
# without the compiler's own, such as stddef.h.
run-clang-tidy -p "$build" -quiet -hide-progress -j "$(nproc)" \
  -extra-arg="-idirafter$(dirname "$(command -v g++)")/../include" \
  -extra-arg="-idirafter$(g++ -print-file-name=include)" -extra-arg=-Wno-unknown-warning-option
echo "lint: clean"
