# The environment that ./dev creates in .env/frameworks, when one of these backends is asked for.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - numpy=2.5.4
  - cloudpickle
  # Later builds of pytorch do not solve together with the other three.
  - pytorch=2.10.0=cpu*
  - jax=0.10.2
  - jaxlib=0.10.2=cpu*
  - tensorflow=2.19.1=cpu*
  - mlx=0.31.1
  - array-api-compat=1.15.0
  - array-api-strict=2.5
  - dask-core=2026.8
  - optax=0.2.8
  - keras=3.15.1
