# The trainers that these loops drive. docs/reference/training-loops.md has what each of them does.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - pytorch=2.14.1=cpu*
  - lightning=2.6.6
  - accelerate=1.13.0
  - transformers=5.9.0
  - keras=3.15.1
