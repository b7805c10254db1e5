// The worker's side of tensorcheck's docs/reference/protocol.md, for a library that returns its gradients.

import { readSync, writeSync } from "node:fs";

const [REQUESTS, REPLIES] = [3, 4];
const SPECIAL = {
  nan: Number.NaN,
  inf: Number.POSITIVE_INFINITY,
  "-inf": Number.NEGATIVE_INFINITY,
};
const PASS_NO_GRADIENT = /^(detach|grad|arg|equal|not_equal|less|greater|logical_|isnan|any|all)/;

/** Null if the stream ends first. */
function readBytes(count) {
  const bytes = Buffer.alloc(count);
  for (let done = 0; done < count; ) {
    const got = readSync(REQUESTS, bytes, done, count - done);
    if (got === 0) return null;
    done += got;
  }
  return bytes;
}

function receive() {
  const header = readBytes(4);
  const payload = header && readBytes(header.readUInt32LE());
  return payload && JSON.parse(payload);
}

function send(text) {
  const frame = Buffer.concat([Buffer.alloc(4), Buffer.from(text)]);
  frame.writeUInt32LE(frame.length - 4);
  for (let done = 0; done < frame.length; ) done += writeSync(REPLIES, frame, done);
}

const numberOf = (value) => (typeof value === "string" ? SPECIAL[value] : value);

/** JSON.stringify would lose NaN, the infinities and the sign of a zero. */
function spelled(value) {
  if (typeof value === "bigint") return String(value);
  const number = Number(value);
  if (Number.isFinite(number)) return Object.is(number, -0) ? "-0.0" : JSON.stringify(number);
  return Number.isNaN(number) ? '"nan"' : `"${number < 0 ? "-" : ""}inf"`;
}

function arrayText({ dtype, shape, values }) {
  const list = Array.from(values);
  const isPlain = list.every((value) => Number.isFinite(value) && !Object.is(value, -0));
  const text = isPlain ? JSON.stringify(list) : `[${list.map(spelled)}]`;
  return `{"dtype":${JSON.stringify(dtype)},"shape":[${shape}],"values":${text}}`;
}

/** The steps of one case, and the gradients that its leaves have gathered. */
class Run {
  constructor(library, { inputs, steps }) {
    this.library = library;
    this.inputs = inputs;
    this.steps = steps;
    this.tensors = new Map();
    this.gradients = new Map();
  }

  takeInputs() {
    for (const [name, input] of Object.entries(this.inputs)) {
      const values = input.values.map(numberOf);
      this.tensors.set(name, this.library.toTensor({ ...input, values }));
    }
  }

  async take(step) {
    const [first] = step.args;
    if (step.op === "backward") await this.backward(step);
    else if (step.op === "zero_grad") this.gradients.delete(first);
    else if (step.op !== "grad") this.compute(step, this.tensors);
    else this.tensors.set(step.out, this.gradients.get(first) ?? (await this.filledLike(first, 0)));
  }

  compute(step, tensors) {
    const operands = step.args.map((arg) => tensors.get(arg) ?? numberOf(arg));
    const result = this.library.kernels[step.op](operands, step);
    if (step.out) tensors.set(step.out, result);
  }

  async filledLike(name, value) {
    const { dtype, shape, values } = await this.library.toArray(this.tensors.get(name));
    return this.library.toTensor({ dtype, shape, values: Array.from(values, () => value) });
  }

  /** The leaves from which a gradient flows to the output, and the steps on the way. */
  pathTo(output) {
    const reached = new Set(
      Object.keys(this.inputs).filter((name) => this.inputs[name].requires_grad),
    );
    const leaves = [...reached];
    const passing = this.steps.filter((step) => {
      const passes =
        step.out && !PASS_NO_GRADIENT.test(step.op) && step.args.some((arg) => reached.has(arg));
      if (passes) reached.add(step.out);
      return passes;
    });
    const needed = new Set([output]);
    const steps = passing.reverse().filter((step) => {
      if (needed.has(step.out)) for (const arg of step.args) needed.add(arg);
      return needed.has(step.out);
    });
    return [leaves.filter((leaf) => needed.has(leaf)), steps.reverse()];
  }

  async backward({ args: [output, given] }) {
    const [leaves, steps] = this.pathTo(output);
    if (leaves.length === 0) return;
    const forward = (...values) => {
      const tensors = new Map([...this.tensors, ...leaves.map((name, i) => [name, values[i]])]);
      for (const step of steps) this.compute(step, tensors);
      return tensors.get(output);
    };
    const upstream = this.tensors.get(given) ?? (await this.filledLike(output, 1));
    const shares = await this.library.gradients(
      forward,
      leaves.map((name) => this.tensors.get(name)),
      upstream,
    );
    for (const [i, name] of leaves.entries()) {
      const sum = this.gradients.get(name);
      this.gradients.set(
        name,
        sum ? this.library.kernels.add([sum, shares[i]], { op: "add" }) : shares[i],
      );
    }
  }
}

/** A tensor that cannot be read counts against its step: some libraries compute only then. */
async function replyTo(library, content) {
  const run = new Run(library, content);
  let ending = { outcome: "completed", step: content.steps.length };
  const end = (outcome, step, error) => {
    if (step < ending.step) ending = { outcome, step, message: String(error) };
  };
  let position = -1;
  try {
    run.takeInputs();
    for (const step of content.steps) {
      position++;
      await run.take(step);
    }
  } catch (error) {
    end("refused", position, error);
  }
  const texts = [];
  const positions = new Map(content.steps.map((step, i) => [step.out, i]));
  for (const [name, tensor] of run.tensors) {
    const step = positions.get(name) ?? -1;
    try {
      const array = await library.toArray(tensor);
      if (array.values.length === array.shape.reduce((a, b) => a * b, 1))
        texts.push(`${JSON.stringify(name)}:${arrayText(array)}`);
      else
        end("unreadable", step, `it has shape [${array.shape}] and ${array.values.length} values`);
    } catch (error) {
      end("refused", step, error);
    }
  }
  library.afterEachCase?.();
  return `${JSON.stringify(ending).slice(0, -1)},"tensors":{${texts}}}`;
}

function declarationOf({ name, version, dtypes, kernels, gradients, capabilities, conventions }) {
  const floats = dtypes.filter((dtype) => dtype.includes("float"));
  const ops = Object.fromEntries([
    ...Object.keys(kernels).map((op) => [op, dtypes]),
    ...(gradients ? ["backward", "grad", "zero_grad"] : []).map((op) => [op, floats]),
  ]);
  // JavaScript cannot tell the host scalar 2 from 2.0.
  const all = { host_scalars: false, ...capabilities, ops: { ...ops, ...capabilities?.ops } };
  return { name, version, capabilities: all, conventions };
}

export async function serve(library) {
  send(JSON.stringify({ protocol: 1, declaration: declarationOf(library) }));
  for (let request = receive(); request; request = receive()) {
    if (request.request === "run") send(await replyTo(library, request.case));
    else
      send(
        JSON.stringify({ outcome: "unsupported", message: "this adapter writes no reproducers" }),
      );
  }
}
