"""Traces a formula at PyTorch's dispatcher, where its functions, methods and operators all arrive.

The formula really runs. What depends on no float, such as a mask or an index, is left to PyTorch,
and becomes a constant where a float meets it.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._decomp import decomposition_table
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from tensorcheck.function.dtypes import FLOATS, Array, name_of
from tensorcheck.function.trace.aten import REARRANGEMENTS, RULES
from tensorcheck.function.trace.graph import Formula, Graph, Untraceable, Value, results_of
from tensorcheck_adapters.ops import DTYPES

_READERS = ("tolist", "numpy", "__array__", "data_ptr", "__dlpack__")


class _Dispatch(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.call = "like"
        """What the user has written, for a message."""
        self._graph = graph
        self._values: dict[int, tuple[Any, Value]] = {}  # It holds each tensor, to keep its id.

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Or else the first call imports Dynamo, which takes seconds.

    def bind(self, tensor: Any, value: Value) -> None:
        self._values[id(tensor)] = tensor, value.to(name_of(tensor.dtype)).shaped(tensor.shape)

    def value(self, tensor: Any) -> Value:
        if id(tensor) in self._values:
            return self._values[id(tensor)][1]
        self._graph.formula.has_parameters |= tensor.requires_grad
        held = tensor.detach().to("cpu", torch.float64).numpy()
        constant = self._graph.constant(held, name_of(tensor.dtype))
        if not tensor.is_floating_point():
            return constant  # PyTorch may write to it before its next use.
        self.bind(tensor, constant.op("copy"))
        return self.value(tensor)

    def varies(self, tensor: Any) -> bool:
        return id(tensor) in self._values and self.value(tensor).storage.varies

    def __torch_dispatch__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name = func.overloadpacket.__name__
        if torch.Tag.nondeterministic_seeded in func.tags:
            raise Untraceable(f"{self.call}, which draws random numbers")
        tensors = [each for each in tree_leaves((args, kwargs)) if torch.is_tensor(each)]
        is_factory = name.endswith("_like") or name.startswith("new_") or not tensors
        if is_factory or not any(x.is_floating_point() or self.varies(x) for x in tensors):
            out = func(*args, **kwargs)
            self._graph.afford(out.numel() if torch.is_tensor(out) else 0)
            return out.zero_() if "empty" in name else out
        is_open = name.removesuffix("_") in RULES.keys() | REARRANGEMENTS and "out" not in kwargs
        if not is_open and (out := self._decomposed(func, args, kwargs, tensors)) is not None:
            return out
        return self._take(func, args, kwargs, tensors, is_open)

    def _decomposed(self, func: Any, args: Any, kwargs: Any, tensors: list[Any]) -> Any:
        with self:
            out = func.decompose(
                *args, **kwargs
            )  # Inside a decomposition, composite ops arrive too.
            if (
                out is NotImplemented
                and func in decomposition_table
                and any(map(self.varies, tensors))
            ):
                out = decomposition_table[func](*args, **kwargs)
        return None if out is NotImplemented else out

    def _take(self, func: Any, args: Any, kwargs: Any, tensors: list[Any], has_rule: bool) -> Any:
        name = func.overloadpacket.__name__
        writes = name.endswith("_") and torch.Tag.inplace_view not in func.tags
        varies = any(map(self.varies, tensors))
        operands = tree_map_only(torch.Tensor, self.value, (args, kwargs))
        if varies and not torch._C._is_fwd_grad_enabled():
            raise Untraceable("an autograd.Function or inference_mode, which hides its derivative")
        out = func(*args, **kwargs)
        outs = [each for each in tree_leaves(out) if torch.is_tensor(each)]
        for dtype in {name_of(each.dtype) for each in outs} - {*DTYPES}:
            raise Untraceable(f"{self.call}, which gives {dtype}")
        if not varies and not writes and not any(x.is_floating_point() for x in outs):
            return out
        values = self._by_rule(func, args, kwargs, operands, out) if has_rule else None
        if values is None and (varies or func._schema.is_mutable):
            is_read = name in ("_local_scalar_dense", "equal", "allclose")
            cause = "reads the value of a tensor" if is_read else f"needs {func}"
            raise Untraceable(f"{self.call}, which {cause}")
        for tensor, value in zip(outs, results_of(values)[0], strict=False):
            if not torch.is_grad_enabled():
                value = _unrecorded(value, operands[0][0] if writes else None)
            if writes:
                self._graph.assign(operands[0][0], value)
            if not writes or id(tensor) not in self._values:
                self.bind(tensor, value)
        self._graph.spend(each.shape for each in outs + tensors)
        return out

    def _by_rule(self, func: Any, args: Any, kwargs: Any, operands: Any, out: Any) -> Any:
        name = func.overloadpacket.__name__.removesuffix("_")
        if name in RULES:
            return RULES[name](out, *operands[0], **operands[1])
        tensors = [each for each in tree_leaves(args) if torch.is_tensor(each)]
        adds = "reduce" in kwargs or (name == "index_put" and any(args[3:]))
        if adds or any(self.varies(x) and not x.is_floating_point() for x in tensors):
            return None
        if name == "scatter" and not torch.is_tensor(args[3]):
            args = (*args[:3], torch.full(args[2].shape, args[3], dtype=args[0].dtype))
            tensors.append(args[3])
        floats = [each for each in tensors if each.is_floating_point()]

        def move(places: list[Array]) -> Any:
            given = map(torch.from_numpy, places)
            moved = tree_map_only(
                torch.Tensor, lambda x: next(given) if x.is_floating_point() else x, args
            )
            return func.overloadpacket(*moved, **kwargs).numpy()

        return self._graph.rearranged(list(map(self.value, floats)), move)


def _unrecorded(value: Value, replaced: Value | None) -> Value:
    """Under no_grad a result has no history, and what is written to keeps its own."""
    if replaced is None:
        return value.op("detach")
    return value.op("detach") + (replaced - replaced.op("detach"))


class _Calls(TorchFunctionMode):  # type: ignore[misc]
    """Knows each call by the name that the user gave it."""

    def __init__(self, dispatch: _Dispatch) -> None:
        super().__init__()
        self._dispatch = dispatch

    def __torch_function__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = self._dispatch.call = getattr(func, "__name__", str(func))
        if name in _READERS and self._dispatch.varies(args[0]):
            raise Untraceable(f"{name}, which reads the value of a tensor")
        return func(*args, **(kwargs or {}))


def trace(
    like: Callable[..., Any], arguments: Sequence[tuple[str, str, Array]], graph: Graph, device: str
) -> Formula:
    dispatch = _Dispatch(graph)
    tensors = []
    for name, dtype, values in arguments:
        tensors.append(torch.tensor(values.copy(), dtype=getattr(torch, dtype), device=device))
        if dtype in FLOATS:
            dispatch.bind(tensors[-1], graph.argument(name, dtype, values.shape))
    with sdpa_kernel(SDPBackend.MATH), _Calls(dispatch), dispatch:
        results, is_tuple = results_of(like(*tensors))
    for each in results:
        if not torch.is_tensor(each):
            raise TypeError(f"it returns {type(each).__name__}, and not a tensor")
    graph.formula.gave_nan = any(each.isnan().any() for each in results)
    return graph.finish(list(map(dispatch.value, results)), is_tuple)
