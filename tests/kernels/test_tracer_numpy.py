"""Each function, method and ufunc that the NumPy tracer takes, with each of its arguments."""

import re
from functools import partial

import numpy as np

import numpy_samples as samples
import tracing
from numpy_samples import MASK, MATRIX, ROW
from tensorcheck.function.trace.numpy_rules import FUNCTIONS, UFUNCS, function_named
from tensorcheck.function.trace.of_numpy import signature_of
from tracing_calls import TracerTest


def call(function, given):
    """By position as far as the signature allows, since some can be passed in no other way."""
    bound = signature_of(function).bind_partial()
    bound.arguments.update(given)
    return function(*bound.args, **bound.kwargs)


class NumPyTest(TracerTest):
    library = "numpy"

    @staticmethod
    def run_in_library(like, arguments):
        results = like(*(values.astype(dtype) for dtype, values in arguments))
        results = results if isinstance(results, tuple | list) else [results]
        return [np.array(each, np.float64) for each in results], None


class Functions(NumPyTest):
    def functions(self):
        for name in FUNCTIONS:
            if function := function_named(name):
                parameters = dict(signature_of(function).parameters)
                parameters.pop("kwargs", None)  # Those of a ufunc, which `clip` hands on.
                pool = samples.COMMON | samples.OWN.get(name, {})
                optional = [key for key, x in parameters.items() if x.default is not x.empty]
                yield name, partial(call, function), parameters, pool, optional

    def test_each_argument_is_followed_or_refused_by_name(self):
        for name, function, parameters, pool, optional in self.functions():
            with self.subTest(call=name):
                given = {key: pool[key] for key in parameters if key not in samples.UNFOLLOWED}
                optional = [] if name == "where" else optional
                refused = self.try_each(function, given, optional, FUNCTIONS[name])
                self.assertEqual(refused, samples.REFUSED.get(name, set()) & parameters.keys())

    def test_the_arguments_that_no_rule_takes_are_refused_by_name(self):
        for name, function, parameters, pool, optional in self.functions():
            needed = [key for key in parameters if key not in optional or key[:2] == "a_"]
            plain = {key: pool[key][0] for key in needed}
            for key in parameters.keys() & samples.UNFOLLOWED.keys():
                given = plain | {key: samples.UNFOLLOWED[key]}
                if key == "out":
                    like, operands = tracing.as_formula(function, plain)
                    given[key] = np.asarray(
                        like(*(x.astype(d) for d, x in tracing.drawn(operands)))
                    )
                if key == "where" and "initial" in parameters:
                    given["initial"] = 0.5  # A maximum of some elements needs it, and comes first.
                with self.subTest(call=name, argument=key):
                    saying = f"{name} with ({key}|initial)" if "initial" in given else f"with {key}"
                    self.refuses(*tracing.as_formula(function, given), saying)

    def test_each_ufunc(self):
        first = {name: x for names, x in samples.OPERANDS.items() for name in names.split()}
        for name in UFUNCS:
            if not isinstance(ufunc := getattr(np, name, None), np.ufunc):
                continue  # It is SciPy's, or PyTorch's name for one of our ops.
            x = first.get(ufunc.__name__, MATRIX)
            others = [np.arange(1, 5), [1, 2, 3, 4]]
            if x is samples.SIGNS:
                others += [MASK, x]
            elif x is not samples.COUNTS:
                others += [ROW] if ufunc.signature else [ROW, 0.7]
            for other in others if ufunc.nin == 2 else [None]:
                given = {"x": x} if other is None else {"x": x, "y": other}
                with self.subTest(call=name, other=other):
                    self.agrees(*tracing.as_formula(lambda a, f=ufunc: f(*a.values()), given))

    def test_the_keywords_and_methods_of_a_ufunc_are_refused_by_name(self):
        for like, saying in [
            (lambda x: np.add(x, 1, where=MASK, out=x), "add with where"),
            (lambda x: np.add(x, 1, dtype="float16"), "add with dtype='float16'"),
            (lambda x: np.add(x, 1, out=np.empty(x.shape)), "add with out"),
            (lambda x: np.matmul(x, x.T, axes=[(0, 1), (0, 1), (1, 0)]), "matmul with axes"),
            (lambda x: np.clip(x, 0, 1, casting="unsafe"), "clip with casting"),
            (lambda x: np.add.reduce(x), "add.reduce"),
            (lambda x: np.nextafter(x, 0), "nextafter"),
            (lambda x: np.pad(x, 1, constant_values=(1, 2)), "pad with constant_values"),
            (lambda x: x + np.full_like(x, x.max()), "copyto"),
            (lambda x: x.flatten("K"), "ravel with order='K'"),
            (lambda x: x.view("int32"), "view"),
            (lambda x: x.astype(complex), "astype with a result of complex128"),
            (lambda x: np.take(x, x.argmax(0)), "with indices computed"),
        ]:
            with self.subTest(saying):
                self.refuses(like, [MATRIX], re.escape(saying))

    def test_methods_take_their_arguments_as_they_do_in_numpy(self):
        for source in [
            "x.reshape(2, 6), x.reshape((6, 2), order='F'), x.reshape(-1)",
            "x.T, x.transpose(), x[None].transpose(1, 2, 0), x[None].transpose((2, 0, 1))",
            "x.flatten('F'), x.ravel('F'), x.copy('F'), x[:1].squeeze(0), x.swapaxes(0, 1)",
            "x.clip(0), x.clip(max=0.5), x.astype('float64', copy=False), x.astype(int)",
            "x.sum(0, 'float64', None, True), x.max(0, None, True), x.var(1, None, None, 1)",
            "x.take([5, -9], 1, None, 'wrap'), x.repeat(2, 0), x.diagonal(1), x.cumsum(0)",
            "x.dot(x.T), x[[2, 2], ::-1], x[MASK], x[..., None, -1], x[1, 2]",
            "x.argsort(0), x.real, np.pad(x, 1, constant_values=-np.inf), ~(9 * x).astype(int)",
            "(x > 0).argsort(kind='stable'), np.argsort(x > 0, 0, stable=True)",
            "np.searchsorted([3, 1, 2], 2 * x, sorter=[1, 2, 0])",
            "np.take_along_axis(x, (x > 0).sum(0)[None] - 3, 0)",
            "(x == x) & (x > 0), ((x > 0).sum(1) - 3) // 2, x**0, 0.0 ** (x * x + 1)",
        ]:
            with self.subTest(source):
                self.agrees(eval(f"lambda x: ({source})"), [MATRIX])


def through_a_view(x):
    y = x * 2
    row, flipped = y[1], y.T[::-1]
    flipped[0] *= 3
    y[..., 0] += row[-1]
    return y, row, flipped


def copies_stay(x):
    y = x * 2
    copies = y.flatten(), y.T.reshape(-1), y[[0]], y.astype(y.dtype), y[0, 0]
    same = y.astype(y.dtype, copy=False)
    y[MASK] = 7
    return *copies, same


def on_a_scalar(x):
    total = first = x.sum()
    total += x[0]
    return total, first


def the_last_of_repeats_is_kept(x):
    x[[0, 0, 1]] = x[::-1] * 2
    return np.exp(x, out=x)


def sorted_through_a_view(x):
    np.einsum("ij->ji", x)[1].sort()
    return x


class Writes(NumPyTest):
    def test_a_write_shows_where_it_does_in_numpy(self):
        for like in (
            through_a_view,
            copies_stay,
            on_a_scalar,
            the_last_of_repeats_is_kept,
            sorted_through_a_view,
        ):
            with self.subTest(like.__name__):
                self.agrees(like, [MATRIX])
