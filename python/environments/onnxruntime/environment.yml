# The environment that ./dev creates in .env/onnxruntime.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - numpy
  - onnxruntime=1.26.0=*cpu*
  - onnx
