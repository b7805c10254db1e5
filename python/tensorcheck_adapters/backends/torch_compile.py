"""torch.compile, with Inductor or any other backend of Dynamo."""

import pkgutil
from typing import Any

import torch
import torch._dynamo
import torch._inductor.config

from tensorcheck_adapters import ops
from tensorcheck_adapters.backends.torch import Torch, chosen_device
from tensorcheck_adapters.compiler import Compiler
from tensorcheck_adapters.library import Library
from tensorcheck_adapters.protocol import Json, SetupError
from tensorcheck_adapters.script import has_hint

_INDUCTOR = "inductor"
_AOT = "aot_eager"


def result_type(x: Any, y: Any) -> Any:
    """torch.result_type gives no tensor, and so is a graph break."""
    return (x * y).dtype


class TorchCompile(Compiler, Torch):
    is_compiling = "torch.compiler.is_compiling()"

    def __init__(self, device: str, backend: str) -> None:
        super().__init__(device)
        self._backends = {_AOT: repr(_AOT), backend: self._source_of(backend)}
        # Dynamo's own "eager" has the name of the mode before it.
        last = "dynamo" if backend == "eager" else backend
        self._backends[last] = self._backends[backend]
        stages = ["eager", last] if backend in ("eager", _AOT) else ["eager", _AOT, last]
        if backend == _INDUCTOR:
            self.declare_compiler("torch-compile", stages, 128, (1.5, 0.22))
        else:
            self.declare_compiler(f"torch-compile:{backend}", stages, 10, (0.1, 0.08))
        self.add_known_faults("dynamo", *(stage for stage in stages if stage in (_AOT, _INDUCTOR)))
        if backend == _INDUCTOR and device == "cuda":
            self.add_known_faults("inductor-cuda")
        if backend not in (_AOT, _INDUCTOR):
            # It need not use AOTAutograd or the eager kernels, so their entries are never stale.
            self.known_faults = [each | {"by_processor": True} for each in self.known_faults]
        # Its caches of graphs overlook aliasing and the vector width. That of kernels stays on.
        torch._inductor.config.fx_graph_cache = False
        self.add_helpers(result_type)
        self.hint("shapes", "dynamic", ["call"])
        self._declare_domain()
        # Under `fullgraph`, a graph break and the limit of recompilations are exceptions.
        self.no_rule += [r"^Unsupported: .*", r"^FailOnRecompileLimitHit: .*"]
        self.no_rule.append(r"aot_autograd\(\) does not yet handle [^.]*")

    def compiled(self, function: str, stage: str, call: Json) -> str:
        dynamic = ", dynamic=True" if has_hint(call, "shapes", "dynamic") else ""
        return (
            f"torch.compile({function}, backend={self._backends[stage]}, fullgraph=True{dynamic})"
        )

    def begin_case(self) -> None:
        torch._dynamo.reset()

    def warm_up(self) -> None:
        """A process's first compilation takes ten seconds or more, mostly for imports."""
        if not self.forks:
            return
        # A pool of compiling processes would not survive a fork, and each job has a core.
        torch._inductor.config.compile_threads = 1
        backend = _INDUCTOR if _INDUCTOR in self.stages else _AOT
        x = torch.ones(2, requires_grad=True)
        try:
            torch.compile(lambda x: x.sin().sum(), backend=backend)(x).backward()
        except Exception as error:
            print("The compiler does not work:", error)  # The cases will say so too.

    def _source_of(self, backend: str) -> str:
        """A name that Dynamo knows, or `module:function`, which the header then imports."""
        if backend in torch._dynamo.list_backends(exclude_tags=()):
            return repr(backend)
        try:
            pkgutil.resolve_name(backend)
        except Exception as error:
            known = ", ".join(torch._dynamo.list_backends(exclude_tags=("experimental",)))
            raise SetupError(
                f"{backend!r} is no backend that Dynamo knows, and cannot be imported as "
                f"MODULE:FUNCTION ({error}); Dynamo knows {known}"
            ) from error
        lines = f"import pkgutil\n\nown_backend = pkgutil.resolve_name({backend!r})\n"
        self.header += f"\n{lines}"
        exec(lines, self.scope)
        return "own_backend"

    def _declare_domain(self) -> None:
        source = "a mask as an index, which gives no fixed shape and so is a graph break"
        self.only_if(["index_tensors", *ops.KEYED_WRITES], "!has(bool-mask)", source)
        source = "an out= that is not contiguous, which is a graph break"
        self.only_if(["into"], "is_contiguous(result)", source)


def make_backend(backend: str = _INDUCTOR) -> Library:
    return TorchCompile(chosen_device(), backend)
