# For the tests of check_function. Triton's interpreter needs no GPU.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.13
  - numpy
  - pytorch=2.14.1=cpu*
  - triton=3.6.0
  - pytest
