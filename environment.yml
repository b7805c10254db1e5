# The environment that ./dev creates in .env/cpp.
channels: [conda-forge, nodefaults]
dependencies:
  # The libraries under test
  - libtorch=2.14.1=cpu*
  - xtensor=0.27.1
  # What tensorcheck is built from
  - rapidcheck=2023.4.13
  - gtest=1.17
  - cli11=2.7
  - nlohmann_json=3.12
  - fmt=12.1
  - sleef=3.9
  - gmp=6.3
  - mpfr=4.2
  - python=3.13
  - numpy=2.5.4
  - cloudpickle
  # Tools
  - cxx-compiler=2.0
  - gxx=15
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - clang-tools=22.1
  - parallel
  - nodejs
  - biome=2.4
  - shellcheck=0.11
  - ruff=0.16
  - mypy=1.20
  # For the wheel, and the tests of its pytest plugin
  - scikit-build-core=1.1
  - pip
  - pytest
