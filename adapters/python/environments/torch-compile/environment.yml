# The environment that ./dev creates in .env/torch-compile. Inductor takes its g++ from the path.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.13
  - numpy
  - pytorch=2.14.1=cpu*
