"""jax.jit, which compiles with XLA for the CPU."""

from tensorcheck_adapters.backends.jax import Jax
from tensorcheck_adapters.compiler import Compiler
from tensorcheck_adapters.library import Library
from tensorcheck_adapters.protocol import Json


class JaxJit(Compiler, Jax):
    is_compiling = "isinstance(jnp.negative(1), jax.core.Tracer)"

    def __init__(self) -> None:
        super().__init__()
        self.declare_compiler("jax-jit", ["eager", "jit"], 10, (0.05, 0.1))
        self.add_known_faults("jax-jit")
        self.capabilities["lazy_steps"] = False
        self.capabilities["hints"] = []
        source = "a mask as an index (docs, errors: NonConcreteBooleanIndexError)"
        keyed = [op for op in self.lines if op == "index_tensors" or op.endswith("_at")]
        self.only_if(keyed, "!has(bool-mask)", source)
        source = "a write to an argument or a result of a call, since arrays are immutable"
        self.only_if(["call"], "!has(written-argument) && !has(written-after)", source)

    def compiled(self, function: str, stage: str, call: Json) -> str:
        return f"jax.jit({function})"


def make_backend() -> Library:
    return JaxJit()
