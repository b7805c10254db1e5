// Stands in for your library, so that the project passes at once. Delete it when yours is in.

/** `parents` has each operand, with a function from this tensor's gradient to that operand's. */
export function tensor(shape, values, parents = []) {
  return { shape, values, parents };
}

const sizeOf = (shape) => shape.reduce((a, b) => a * b, 1);

function broadcastShape(a, b) {
  const rank = Math.max(a.length, b.length);
  return Array.from({ length: rank }, (_, axis) => {
    const [m, n] = [a, b].map((shape) => shape[axis - rank + shape.length] ?? 1);
    if (m !== n && m !== 1 && n !== 1) throw new Error("the shapes do not broadcast");
    return m === 1 ? n : m;
  });
}

/** The place in `x` of a row-major position of the shape to which it is broadcast. */
function placeIn(x, shape, position) {
  let [place, stride, rest] = [0, 1, position];
  for (let back = 1; back <= x.shape.length; back++) {
    place += ((rest % shape.at(-back)) % x.shape.at(-back)) * stride;
    rest = Math.floor(rest / shape.at(-back));
    stride *= x.shape.at(-back);
  }
  return place;
}

/** `slope(other)` is the derivative by one operand, for that element of the other one. */
function combine(a, b, operation, slope) {
  const shape = broadcastShape(a.shape, b.shape);
  const at = (x, position) => x.values[placeIn(x, shape, position)];
  const backTo = (x, other) => (gradient) => {
    const sums = x.values.map(() => 0);
    for (const [i, g] of gradient.entries()) sums[placeIn(x, shape, i)] += g * slope(at(other, i));
    return sums;
  };
  const values = Array.from({ length: sizeOf(shape) }, (_, i) => operation(at(a, i), at(b, i)));
  return tensor(shape, values, [
    [a, backTo(a, b)],
    [b, backTo(b, a)],
  ]);
}

export const add = (a, b) =>
  combine(
    a,
    b,
    (x, y) => x + y,
    () => 1,
  );
export const multiply = (a, b) =>
  combine(
    a,
    b,
    (x, y) => x * y,
    (other) => other,
  );

export function vjp(f, leaves, upstream) {
  const fresh = leaves.map((leaf) => tensor(leaf.shape, leaf.values));
  const result = f(...fresh);
  const order = new Set();
  const visit = (x) => {
    if (order.has(x)) return;
    for (const [parent] of x.parents) visit(parent);
    order.add(x);
  };
  visit(result);
  const gradients = new Map([[result, upstream.values]]);
  for (const x of [...order].reverse()) {
    for (const [parent, back] of x.parents) {
      const [sum, share] = [gradients.get(parent), back(gradients.get(x))];
      gradients.set(parent, sum ? sum.map((each, i) => each + share[i]) : share);
    }
  }
  return fresh.map((leaf) => tensor(leaf.shape, gradients.get(leaf)));
}
