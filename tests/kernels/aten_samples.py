"""Values for the arguments of PyTorch's operators, by the names in their schemas.

Every combination that PyTorch accepts is tried, with every overload.
"""

import math

import numpy as np
import torch

from tracing import floats

MATRIX, ROW, NUMBER, CUBE = floats(3, 4), floats(4), floats(), floats(2, 3, 4)
POSITIVE = floats(3, 4, within=(0.2, 3))
SIGNS = floats(3, 4)._replace(then=lambda x: x > 0)
"""A mask that depends on floats."""
MASK = np.arange(12).reshape(3, 4) % 3 == 1
INDICES = np.array([2, 0, 2])
DISTINCT = np.array([[2, 0, 1], [0, 1, 2]])
"""Along either axis. It is smaller than the matrix, which PyTorch allows."""

COMMON = {
    "self": [MATRIX],
    "other": [ROW, 0.5],
    "alpha": [2.5],
    "beta": [0, 0.5],
    "dim": [0, -1],
    "keepdim": [True],
    "dtype": [torch.float64, torch.float32],
    "half_to_float": [False],
    "out_dtype": [torch.float32],
    "mask": [MASK, MASK[0]],
    "value": [1.5, NUMBER],
    "min": [-0.5, ROW],
    "max": [0.25, ROW],
    "start": [1],
    "end": [-1],
    "step": [2],
    "offset": [1, -1],
    "diagonal": [1, -1],
    "memory_format": [torch.contiguous_format],
    "non_blocking": [True],
    "eps": [0.1],
}

_LANES = {"self": [MATRIX, NUMBER]}
_REDUCED = _LANES | {"dim": [0, [-1], [0, 1], []]}
_NORMED = {"weight": [None, ROW], "bias": [None, ROW]}
_SCATTERED = {
    "index": [DISTINCT],
    "src": [floats(2, 3)],
    "value": [1.5],
    "reduce": ["add", "multiply"],
}
_BATCHES = {"batch1": [CUBE], "batch2": [floats(2, 4, 2)]}

_OWN = {
    "log log2 log10 log1p sqrt rsqrt reciprocal": {"self": [POSITIVE]},
    "hypot": {"other": [MATRIX, ROW]},
    "tan": {"self": [floats(3, 4, within=(-1, 1))]},
    "pow": {
        "self": [POSITIVE, 2.0],
        "exponent": [floats(4, within=(1, 2)), 0, 1, 3, -2, 0.5, -0.5, 1.3],
    },
    "xlogy special_xlog1py": {"self": [MATRIX, 0.5], "other": [POSITIVE, 2.0]},
    "remainder": {"self": [MATRIX, 0.7], "other": [floats(4, within=(0.3, 1)), -0.7]},
    "div": {"rounding_mode": [None, "floor", "trunc"]},
    "round": {"decimals": [1, -1]},
    "gelu": {"approximate": ["tanh"]},
    "softplus": {"beta": [2], "threshold": [1]},
    "bitwise_and bitwise_or bitwise_not": {"self": [SIGNS, True], "other": [MASK, SIGNS, True]},
    "binary_cross_entropy": {
        "self": [floats(3, 4, within=(0.1, 0.9))],
        "target": [floats(3, 4, within=(0, 1))],
        "weight": [np.arange(4, dtype=np.float32)],
        "reduction": [0, 2],
    },
    "where": {"condition": [MASK, SIGNS]},
    "masked_fill": {"value": [1.5, NUMBER, math.nan, math.inf, -math.inf]},
    "sum mean prod logsumexp amax amin": _REDUCED,
    "any all": _REDUCED | {"self": [MATRIX, NUMBER, SIGNS]},
    # With dim=[] PyTorch's own gradient is too large, as gradcheck shows.
    "var std var_mean std_mean": {"dim": [0, [-1], [0, 1]], "correction": [0, 0.5]},
    "linalg_vector_norm": {"dim": _REDUCED["dim"], "ord": [0, 1, 3, -1, math.inf, -math.inf]},
    "max min argmax argmin cumsum cummax logcumsumexp": _LANES,
    # PyTorch 2.10 raises an error in the backward if the dtype is another and a factor is 0.
    "cumprod": _LANES | {"dtype": [torch.float32]},
    "_softmax _safe_softmax _log_softmax": _LANES,
    "native_layer_norm": _NORMED | {"input": [MATRIX], "normalized_shape": [[4], [3, 4]]},
    "native_group_norm": _NORMED
    | {"input": [floats(2, 4, 3)], "N": [2], "C": [4], "HxW": [3], "group": [1, 2]},
    "mm": {"mat2": [floats(4, 2)]},
    "bmm": {"self": [CUBE], "mat2": [floats(2, 4, 2)]},
    "mv": {"vec": [ROW]},
    "dot": {"self": [ROW], "tensor": [ROW]},
    "addmm": {"self": [floats(2), floats(3, 2)], "mat1": [MATRIX], "mat2": [floats(4, 2)]},
    "baddbmm": _BATCHES | {"self": [floats(3, 2), floats(2, 3, 2)]},
    "addmv": {"self": [floats(3)], "mat": [MATRIX], "vec": [ROW]},
    "view _unsafe_view": {"size": [[2, -1]], "dtype": [torch.float32, torch.int32]},
    "squeeze": {"self": [floats(1, 3, 1)], "dim": [0, 1, [0, -1]]},
    "_to_copy": {
        "dtype": [torch.float64, torch.int32],
        "layout": [torch.strided],
        "device": [torch.device("cpu")],
        "pin_memory": [False],
    },
    "copy": {"src": [ROW, INDICES[:1]]},
    "expand": {"self": [floats(3, 1)], "size": [[2, -1, 4]], "implicit": [True]},
    "transpose": {"self": [CUBE, NUMBER], "dim0": [0], "dim1": [1, -1]},
    "permute": {"self": [CUBE], "dims": [[-1, 0, 1]]},
    "select": {"index": [1, -1]},
    "split unsafe_split split_with_sizes": {"split_size": [2], "split_sizes": [[1, 2], [3, 1]]},
    "diagonal diag_embed": {"self": [CUBE], "dim1": [0, 2], "dim2": [0, 2]},
    "cat stack": {"tensors": [[MATRIX, MATRIX], [MATRIX, MASK], [SIGNS, MASK]]},
    "constant_pad_nd": {"pad": [[1, 2], [-1, 2, 1, 0]], "value": [1.5]},
    "flip": {"self": [MATRIX, SIGNS], "dims": [[0], [0, -1]]},
    "roll": {"shifts": [[1], [1, -1]], "dims": [[1], [0, 1]]},
    "repeat": {"repeats": [[2, 1, 2]]},
    "unfold": {"dimension": [0, -1], "size": [2]},
    "index": {"indices": [[INDICES], [None, INDICES], [MASK], [INDICES, INDICES]]},
    "take": {"index": [DISTINCT, -INDICES]},
    "slice_scatter": {
        "self": [floats(4, 4)],
        "src": [floats(*x) for x in [(4, 4), (3, 4), (2, 4), (4, 2)]],
    },
    "select_scatter": {"src": [ROW, floats(3)], "index": [1, -1]},
    "gather": _LANES | {"index": [DISTINCT, np.array(0)], "sparse_grad": [True]},
    "index_select": _LANES | {"index": [INDICES, np.array(0)]},
    "embedding": {
        "weight": [MATRIX],
        "indices": [INDICES, DISTINCT],
        "padding_idx": [0, 2],
        "scale_grad_by_freq": [True],
        "sparse": [True],
    },
    "index_add": {"index": [INDICES], "source": [MATRIX, floats(3, 3)]},
    "scatter": _SCATTERED,
    "scatter_add": {"index": [DISTINCT, DISTINCT // 2], "src": [floats(2, 3)]},
    "index_put": {
        "indices": [[INDICES[:2]], [None, INDICES[:2]], [MASK]],
        "values": [NUMBER, ROW, floats(1, 3, 2)],
        "accumulate": [True],
    },
}
OWN = {name: samples for names, samples in _OWN.items() for name in names.split()}

OF_PRIMS = {
    **{name: [MATRIX] for name in ("inp", "b")},
    **{name: [[0], [0, 1]] for name in ("dims", "dimensions")},
    "a": [floats(1, 1), MATRIX],
    "pred": [MASK],
    "output_dtype": [None],
    "permutation": [[1, 0]],
    "start_indices": [[1, 0]],
    "limit_indices": [[2, 2]],
    "strides": [[1, 2]],
}
"""For the operators of `prims`, where the samples of their namesakes have no such argument."""

REFUSED = {
    "aten.view": {"dtype"},
    "aten.scatter": {"reduce"},
    "prims.transpose": {"permutation"},
    "prims.slice": {"start_indices"},
}
"""The arguments of which some sample is refused by name."""

WRONG_IN_PYTORCH = {"logical_and_.default", "logical_or_.default", "logical_not_.default"}
"""In place on floats these pass the gradient on, as gradcheck shows."""

ONLY_ON_A_GPU = {"mm.dtype", "bmm.dtype", "addmm.dtype", "baddbmm.dtype"}
