# The environment that ./dev creates in .env/torch-compile, for that backend and for the tests that
# need PyTorch. Inductor takes its g++ from the path, and Triton's interpreter needs no GPU.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.13
  - numpy
  - cloudpickle
  - pytorch=2.14.1=cpu*
  - triton=3.6.0
  - pytest
