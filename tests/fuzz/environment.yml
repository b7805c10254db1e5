# Clang with libFuzzer, for `./dev fuzz`.
channels: [conda-forge, nodefaults]
dependencies:
  - clangxx=22.1
  - compiler-rt=22.1
  - gxx=15
  - nlohmann_json=3.12
  - sleef=3.9
  - fmt=12.1
  - cmake=4.4
  - ninja=1.13
