# The oldest versions that the manual names, for `./dev test --all`.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.10
  - numpy=1.24
  - pytorch=2.3.1=cpu*
  - pytest=6.2
