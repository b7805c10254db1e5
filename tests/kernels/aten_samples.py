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
COUNTS = floats(3, 4)._replace(then=lambda x: (x * 9).long())
"""Integers that do."""
RISING = floats(4, within=(0.2, 0.5))._replace(then=lambda x: (x + 0.1).cumsum(-1) - 1)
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
_IMAGE, _VOLUME = (2, 2, 5, 6), (1, 2, 4, 5, 4)
_POOLED = {"stride": [[1]], "padding": [[1]], "ceil_mode": [True]}
_AVERAGED = _POOLED | {"count_include_pad": [False], "divisor_override": [5]}
_OF_IMAGES = {"self": [floats(*_IMAGE), floats(*_IMAGE[1:])], "kernel_size": [[2, 3]]}
_OF_VOLUMES = {"self": [floats(*_VOLUME)], "kernel_size": [[3]]}
_EDGES = ROW._replace(then=lambda x: (x < 9).cumsum(0))
"""Integers, since no float is known to equal another."""
_SOUGHT = {"self": [MATRIX, COUNTS, 1], "out_int32": [True], "right": [True]}

_OWN = {
    "log log2 log10 log1p sqrt rsqrt reciprocal": {"self": [POSITIVE]},
    "asin acos atanh": {"self": [floats(3, 4, within=(-0.9, 0.9))]},
    "acosh": {"self": [floats(3, 4, within=(1.1, 3))]},
    "signbit": {"self": [MATRIX, COUNTS]},
    "hypot atan2": {"other": [MATRIX, ROW]},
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
    "bitwise_and bitwise_or bitwise_xor bitwise_not": {
        "self": [SIGNS, COUNTS, True],
        "other": [MASK, SIGNS, COUNTS, True, 6],
    },
    "bitwise_left_shift bitwise_right_shift __lshift__ __rshift__": {
        "self": [COUNTS, 37],
        "other": [np.arange(4), 2, SIGNS._replace(then=lambda x: (x > 0) + 1)],
    },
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
    "native_batch_norm": _NORMED
    | {
        "input": [floats(3, 4, 2)],
        "running_mean": [np.arange(4, dtype=np.float32)],
        "running_var": [np.arange(1, 5, dtype=np.float32)],
        "training": [True, False],
        "momentum": [0.3],
    },
    "convolution": {
        "input": [floats(2, 4, 5, 6)],
        "weight": [floats(4, 4, 2, 3), floats(4, 2, 2, 3)],
        "bias": [None, ROW],
        "stride": [[1], [2, 3]],
        "padding": [[1, 0]],
        "dilation": [[1], [2, 1]],
        "transposed": [False, True],
        "output_padding": [[0], [1, 2]],
        "groups": [1, 2],
    },
    "avg_pool2d": _AVERAGED | _OF_IMAGES,
    "avg_pool3d": _AVERAGED | _OF_VOLUMES,
    "max_pool2d_with_indices": _POOLED | _OF_IMAGES | {"dilation": [[2, 1]]},
    "max_pool3d_with_indices": _POOLED | _OF_VOLUMES | {"dilation": [[1, 2, 1]]},
    "adaptive_max_pool2d": {"self": _OF_IMAGES["self"], "output_size": [[1, 3], [2, 3]]},
    "adaptive_max_pool3d": {"self": _OF_VOLUMES["self"], "output_size": [[2, 1, 4]]},
    "count_nonzero": {"self": [SIGNS, MATRIX._replace(then=torch.relu)], "dim": [0, [0, 1], []]},
    "sort": _LANES | {"descending": [True], "stable": [True]},
    "topk": {"k": [0, 2], "largest": [False], "sorted": [False]},
    "searchsorted": _SOUGHT
    | {
        "sorted_sequence": [RISING, RISING._replace(shape=(3, 4)), _EDGES],
        "side": ["right"],
        "sorter": [np.arange(4)],
    },
    "bucketize": _SOUGHT | {"boundaries": [RISING, _EDGES]},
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
    "aten.adaptive_max_pool2d": {"output_size"},
    "aten.topk": {"sorted"},
    "aten.avg_pool2d": {"divisor_override"},
    "aten.avg_pool3d": {"divisor_override"},
    "prims.transpose": {"permutation"},
    "prims.slice": {"start_indices"},
}
"""The arguments of which some sample is refused by name."""

WRONG_IN_PYTORCH = {f"logical_{name}_.default" for name in ("and", "or", "xor", "not")}
"""In place on floats these pass the gradient on, as gradcheck shows."""

ONLY_ON_A_GPU = {"mm.dtype", "bmm.dtype", "addmm.dtype", "baddbmm.dtype"}

ONLY_THE_FIRST_RESULT = {
    "native_batch_norm",
    *(f"max_pool{axes}d_with_indices" for axes in (2, 3)),
    *(f"adaptive_max_pool{axes}d" for axes in (2, 3)),
}
"""A formula that uses another is refused."""
