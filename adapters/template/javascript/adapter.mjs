// Edit the five numbered places. Call your library as its users do: an adapter that checks shapes,
// broadcasts or copies for it would hide its faults.

// 1. Your library.
import * as lib from "./stand_in.mjs";
import { serve } from "./worker.mjs";

await serve({
  name: "mylib",
  version: "0.1.0",
  dtypes: ["float64"],

  // 2. An input as your tensor. The values are flat, in row-major order.
  toTensor: ({ shape, values }) => lib.tensor(shape, values),

  // 3. Your tensor in that form, with the name of its dtype. This may be async.
  toArray: (x) => ({ dtype: "float64", shape: x.shape, values: x.values }),

  // 4. A kernel for each op. It gets the operands and the step, which has `axes`, `shape` and so on.
  //    An exception is the library's refusal of the step.
  kernels: {
    add: ([a, b]) => lib.add(a, b),
    multiply: ([a, b]) => lib.multiply(a, b),
  },

  // 5. The gradients of `f(...leaves)`, one for each leaf, for an upstream gradient of the result's
  //    shape. Delete this if your library has no autograd.
  gradients: (f, leaves, upstream) => lib.vjp(f, leaves, upstream),

  // If your library has limits, or differs from NumPy on purpose, say so here:
  //   capabilities: {
  //     max_rank: 4,
  //     ops: { multiply: ["float32"] },
  //     domain: [{ ops: ["add"], only_if: "rank(a) == rank(b)", source: "manual, add: equal ranks" }],
  //   },
  //   conventions: { remainder_sign: { value: "dividend", source: "manual, mod: as in C" } },
  // If it frees its tensors by hand, do that in `afterEachCase: () => ...`.
});
