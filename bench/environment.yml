# The Hypothesis baseline and the torch backend of `./dev bench speed`, on the same version as libtorch.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.13
  - numpy=2.5.4
  - pytorch=2.14.1=cpu*
  - hypothesis=6
