"""Traces a formula at PyTorch's dispatcher, where its functions, methods and operators all arrive.

The formula really runs. What depends on no float, such as a mask or an index, is left to PyTorch,
and becomes a constant where a float meets it. An operator without a rule is taken apart by
PyTorch's own decomposition, which gets every argument.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import Any

import torch
from torch._decomp import decomposition_table
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from tensorcheck.function.dtypes import FLOATS, HALVES, Array, name_of
from tensorcheck.function.trace import aten, aten_layers, aten_moves
from tensorcheck.function.trace.graph import Formula, Graph, Untraceable, outs_of, results_of
from tensorcheck.function.trace.rules import Rule, Unfollowed, naming
from tensorcheck.function.trace.source import current_line
from tensorcheck.function.trace.torch_tensors import Tensors
from tensorcheck_adapters.ops import DTYPES

RULES = aten.RULES | aten_layers.RULES | aten_moves.RULES
_OF_PRIMS = {"dims": "dim", "dimensions": "dim"}
"""Decompositions end in `prims`, which mostly take what their namesakes in `aten` do."""
_READERS = ("tolist", "numpy", "__array__", "data_ptr", "__dlpack__")


@cache
def rule_of(func: Any) -> Rule | None:
    """An operator in place has the rule of the plain one. One with `out=` is decomposed."""
    name = func.overloadpacket.__name__
    name = name if name.endswith("__") else name.removesuffix("_")
    # Not the operator's own method, which also counts what Python has registered for a compiler.
    if torch._C._dispatch_has_kernel_for_dispatch_key(func.name(), "CompositeImplicitAutograd"):
        return None
    if any(x.kwarg_only and x.alias_info and x.alias_info.is_write for x in func._schema.arguments):
        return None
    return RULES.get(name) if func.namespace in ("aten", "prims") else None


@cache
def _parameters(func: Any) -> tuple[dict[str, str], dict[str, Any]]:
    """Their names in the rules, and the defaults."""
    arguments = func._schema.arguments
    renamed = _OF_PRIMS if func.namespace == "prims" else {}
    defaults = {x.name: x.default_value for x in arguments if x.has_default_value()}
    return {x.name: renamed.get(x.name, x.name) for x in arguments}, defaults


class _Dispatch(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, graph: Graph, tensors: Tensors) -> None:
        super().__init__()
        self.call = "like"
        """What the user has written, for a message."""
        self._graph = graph
        self._tensors = tensors

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Or else the first call imports Dynamo, which takes seconds.

    def __torch_dispatch__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        with torch._C.DisableTorchFunction():  # Our own calls are not the formula's.
            return self._dispatch(func, args, kwargs or {})

    def _dispatch(self, func: Any, args: Any, kwargs: Any) -> Any:
        name = func.overloadpacket.__name__
        if torch.Tag.nondeterministic_seeded in func.tags:
            raise Untraceable(f"{self.call}, which draws random numbers")
        tensors = [each for each in tree_leaves((args, kwargs)) if torch.is_tensor(each)]
        if any(each.layout != torch.strided for each in tensors):
            raise Untraceable(f"{self.call} with a sparse tensor")
        varies = any(map(self._tensors.varies, tensors))
        is_factory = func.namespace == "aten" and (name.endswith("_like") or name[:4] == "new_")
        if is_factory or not (varies or any(x.is_floating_point() for x in tensors)):
            out = func(*args, **kwargs)
            self._graph.afford(out.numel() if torch.is_tensor(out) else 0)
            return out.zero_() if "empty" in name else out
        if aten_layers.updates_statistics(func, args):
            with self:
                return aten_layers.batch_norm_with_writes(*args)
        if rule_of(func) is None:
            if not func._schema.is_mutable and any(each.numel() == 0 for each in tensors):
                func(*args, **kwargs)  # It may refuse an empty tensor that its decomposition takes.
            out = self._decomposed(func, args, kwargs, varies)
            if out is not NotImplemented:
                return out
        return self._take(func, args, kwargs, tensors, varies)

    def _decomposed(self, func: Any, args: Any, kwargs: Any, varies: bool) -> Any:
        with self:
            out = func.decompose(*args, **kwargs)  # Composite ops arrive from a decomposition.
            if out is NotImplemented and varies and func in decomposition_table:
                return decomposition_table[func](*args, **kwargs)
        return out

    def _take(self, func: Any, args: Any, kwargs: Any, tensors: list[Any], varies: bool) -> Any:
        if varies and not torch._C._is_fwd_grad_enabled():
            raise Untraceable("an autograd.Function or inference_mode, which hides its derivative")
        is_view = func.is_view or torch.Tag.inplace_view in func.tags
        first = self._tensors.alias(tensors[0]) if self._is_traced(tensors[0]) else None
        read = (lambda _: first.last_read) if first and is_view else self._tensors.value
        operands = tree_map_only(torch.Tensor, read, (args, kwargs))
        out = func(*args, **kwargs)
        outs = [each for each in tree_leaves(out) if torch.is_tensor(each)]
        kinds = {name_of(kind) for each in outs for kind in (each.dtype, each.layout)}
        for kind in kinds - {*DTYPES, "strided"}:
            raise Untraceable(f"{self.call}, which gives {kind}")
        values = self._steps(func, operands, out, varies)
        if values is None and func._schema.is_mutable:
            if out is not args[0]:  # It has written to some other constant.
                raise Untraceable(f"{self.call}, which needs {func}")
            values = self._tensors.constant(out)
        for tensor, value in zip(outs, results_of(values)[0], strict=False):
            if not varies and not tensor.is_floating_point():
                continue
            if func._schema.is_mutable and not is_view:
                self._tensors.write(tensor, value)
                continue
            alias = self._tensors.bind(tensor, value, first)
            is_unrecorded = not torch.is_grad_enabled() and alias.history.has_gradient
            if func is torch.ops.aten.detach.default or is_unrecorded:
                self._tensors.detach(tensor)
        self._graph.spend(each.shape for each in outs + tensors)
        return out

    def _is_traced(self, tensor: Any) -> bool:
        return tensor.is_floating_point() or self._tensors.varies(tensor)

    def _steps(self, func: Any, operands: Any, out: Any, varies: bool) -> Any:
        """None for constants that our ops cannot give, and that are taken as PyTorch gave them."""
        names, defaults = _parameters(func)
        given = defaults | dict(zip(names, operands[0], strict=False)) | operands[1]
        if rule := rule_of(func):
            with naming(self.call) if varies else suppress(Unfollowed):
                return rule.follow_named(out, {names[x]: given[x] for x in names}, defaults)
        if varies:
            is_read = func.overloadpacket.__name__ in ("_local_scalar_dense", "equal", "allclose")
            cause = "reads the value of a tensor" if is_read else f"needs {func}"
            raise Untraceable(f"{self.call}, which {cause}")
        return None


class _Calls(TorchFunctionMode):  # type: ignore[misc]
    """Knows each call by the name that the user gave it, and sees those that reach no operator."""

    def __init__(self, graph: Graph, tensors: Tensors, dispatch: _Dispatch) -> None:
        super().__init__()
        self._graph, self._tensors, self._dispatch = graph, tensors, dispatch

    def __torch_function__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = self._dispatch.call = getattr(func, "__name__", str(func))
        self._graph.source = current_line()
        if name in _READERS and self._tensors.varies(args[0]):
            raise Untraceable(f"{name}, which reads the value of a tensor")
        if func == torch.Tensor.data.__set__:
            raise Untraceable("an assignment to .data")
        if name == "register_hook" and self._tensors.varies(args[0]):
            raise Untraceable("register_hook, which may change a gradient")
        if name in ("detach_", "detach_.default") and self._tensors.varies(args[0]):
            self._tensors.detach(args[0])
        formula = self._graph.formula
        steps, constants = len(formula.steps), len(formula.constants)
        out = func(*args, **(kwargs or {}))
        if len(formula.steps) > steps + 1 and (half := _only_half_type((args, kwargs, out))):
            inside = [name for step in formula.steps[steps:] for name in outs_of(step)]
            inside += islice(formula.constants, constants, None)
            formula.widened |= dict.fromkeys(inside, half)
        return out


def _only_half_type(tree: Any) -> str | None:
    with torch._C.DisableTorchFunction():
        tensors = [x for x in tree_leaves(tree) if torch.is_tensor(x) and x.is_floating_point()]
        dtypes = {name_of(x.dtype) for x in tensors}
    return dtypes.pop() if len(dtypes) == 1 and dtypes <= set(HALVES) else None


def trace(
    like: Callable[..., Any], arguments: Sequence[tuple[str, str, Array]], graph: Graph, device: str
) -> Formula:
    tensors = Tensors(graph)
    given, aliases = [], {}
    for name, dtype, values in arguments:
        given.append(torch.tensor(values.copy(), dtype=getattr(torch, dtype), device=device))
        if dtype in FLOATS:
            aliases[name] = tensors.bind(given[-1], graph.argument(name, dtype, values.shape))
    dispatch = _Dispatch(graph, tensors)
    with sdpa_kernel(SDPBackend.MATH), _Calls(graph, tensors, dispatch), dispatch:
        results, is_tuple = results_of(like(*given))
    for each in results:
        if not torch.is_tensor(each):
            raise TypeError(f"it returns {type(each).__name__}, and not a tensor")
    graph.formula.gave_nan = any(each.isnan().any() for each in results)
    written = {name: x.read() for name, x in aliases.items() if x.storage.written}
    return graph.finish(list(map(tensors.value, results)), is_tuple, written)
