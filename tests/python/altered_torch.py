"""The backend torch, after the statements of the command line have changed PyTorch."""

import sys

import torch

exec(sys.argv[1], {"torch": torch})

from tensorcheck_adapters.backends.torch import make_backend  # noqa: E402
from tensorcheck_adapters.protocol import serve  # noqa: E402

serve(make_backend)
