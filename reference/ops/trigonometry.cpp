// The circular and the hyperbolic functions, their inverses, and hypot.

#include "reference/ops/notation.hpp"

namespace tensorcheck {
namespace {

using namespace entries;

/// For a function whose slope is at most 1.
template <class B>
B periodic(A in, const ieee::Function& function, const B& x) {
  if (x.is_undecided()) return x;
  const auto mid = function(x.mid);
  return in.round(B{mid, num::min(x.radius, 2), x.any_sign && mid == 0}, x.is(0),
                  2 * in.conventions->math_ulps);
}

template <const ieee::Function& Function>
constexpr auto monotonic =
    [](A in, auto x) { return in.increasing(Function, x, in.conventions->math_ulps); };

/// It rises from one pole to the next.
constexpr auto tangent = []<class B>(A in, const B& x) {
  if (!num::all(x.is_exact())) {
    if (x.radius > 1 || ieee::tan(x.low()) > ieee::tan(x.high())) return B::undecided();
  }
  return monotonic<ieee::tan>(in, x);
};

/// It rises with the size of x. Being convex, it strays furthest at the larger end of a ball.
constexpr auto hyperbolic_cosine = []<class B>(A in, const B& x) {
  return monotonic<ieee::cosh>(in, B{num::abs(x.mid), x.radius});
};

/// Its extremes lie at the corners, unless the balls reach the jump on the negative x axis.
Ball angle(A in, const Ball& y, const Ball& x) {
  if (y.is_undecided() || x.is_undecided()) return Ball::undecided();
  const Real mid = std::atan2(y.mid, x.mid);
  if (std::isnan(mid)) return {mid};
  const bool is_at_jump = y.may_be_zero() && x.low() <= 0;
  if (is_at_jump && !(has_sure_sign(in, y) && has_sure_sign(in, x))) return Ball::undecided();
  const double units = 2 * in.conventions->math_ulps;
  if (y.is_exact() && (x.is_exact() || y.is(0)))
    return in.round(Ball{mid, 0, y.any_sign}, mid == 0, units);
  return in.round(spanning(mid, std::atan2(y.low(), x.low()), std::atan2(y.low(), x.high()),
                           std::atan2(y.high(), x.low()), std::atan2(y.high(), x.high())),
                  false, units);
}

/// An infinity wins even over NaN. Our own numbers have room for the squares.
constexpr auto hypotenuse = []<class B>(A in, const B& a, const B& b) {
  if (num::is_infinite(a.mid) || num::is_infinite(b.mid)) return B{HUGE_VAL};
  if (a.is_undecided() || b.is_undecided()) return B::undecided();
  const B length{num::sqrt((a.mid * a.mid) + (b.mid * b.mid)), a.radius + b.radius};
  return in.round(length, a.is(0) && b.is(0), 2 * in.conventions->math_ulps);
};

Value over(const Value& g, const Value& divisor) {
  return any_of({[&] { return g / divisor; }, [&] { return g * (1 / divisor); }});
}

Value over_root(const Value& g, const Value& square) {
  return any_of({[&] { return g / sqrt(square); }, [&] { return g * of(Op::rsqrt, square); }});
}

Value one_less_square(const Value& x) {
  return any_of({[&] { return 1 - (x * x); }, [&] { return (1 - x) * (1 + x); }});
}

Value tan_vjp(D d) {
  const auto by_cosine = [&] {
    const Value secant = 1 / of(Op::cos, d.x[0]);
    return product(d.g, secant, secant);
  };
  return any_of({[&] { return d.g * (1 + (d.y * d.y)); }, by_cosine});
}

Value asinh_vjp(D d) {
  return any_of({[&] { return over_root(d.g, (d.x[0] * d.x[0]) + 1); },
                 [&] { return d.g / of(Op::cosh, d.y); }});
}

Value acosh_vjp(D d) {
  return any_of({[&] { return over_root(d.g, -one_less_square(d.x[0])); },
                 [&] { return d.g / of(Op::sinh, d.y); }});
}

Value atan2_vjp(D d) {
  const Value &y = d.x[0], &x = d.x[1];
  const Value squares = (y * y) + (x * x), other = d.wrt == 0 ? x : -y;
  return any_of({[&] { return d.g * (other / squares); },
                 [&] { return over(d.g * other, squares); },
                 [&] { return other * (d.g / squares); }});
}

/// To stay in range, a library may take `larger * sqrt(1 + ratio ** 2)`, and differentiate that.
Value hypot_vjp(D d) {
  const Value &own = d.x[d.wrt], &other = d.x[1 - d.wrt];
  const auto as_larger = [&] {
    const Value size = maximum(abs(own), abs(other)), ratio = minimum(abs(own), abs(other)) / size;
    const Value root = sqrt(1 + (ratio * ratio));
    const Value of_ratio = (((d.g * size) * (0.5 / root)) * (2 * ratio)) / size;
    return of(Op::sign, own) *
           where(abs(own) < abs(other), of_ratio, (d.g * root) - (of_ratio * ratio));
  };
  const auto plainly = [&] {
    return any_of({[&] { return d.g * (own / d.y); }, [&] { return (d.g * own) / d.y; }});
  };
  // At a tie and at zero, the slopes of that formula's kinks are not its own.
  return is_differentiated(own) || is_differentiated(other) ? plainly()
                                                            : any_of({plainly, as_larger});
}

Schema of_two_floats() {
  return {.operands = {tensor_or_scalar("a"), tensor_or_scalar("b")}, .dtypes = float_dtypes};
}

}  // namespace

// clang-format off
void define_trigonometry(OpTable& ops) {
  ops.define(Op::sin, of_floats(Domain::any), Elementwise{
      .value = [](A in, auto x) { return periodic(in, ieee::sin, x); },
      .vjp = [](D d) { return d.g * of(Op::cos, d.x[0]); }});

  ops.define(Op::cos, of_floats(Domain::any), Elementwise{
      .value = [](A in, auto x) { return periodic(in, ieee::cos, x); },
      .vjp = [](D d) { return -d.g * of(Op::sin, d.x[0]); }});

  ops.define(Op::tan, of_floats(Domain::any), Elementwise{.value = tangent, .vjp = tan_vjp});

  ops.define(Op::asin, of_floats(Domain::unit), Elementwise{
      .value = monotonic<ieee::asin>,
      .vjp = [](D d) { return over_root(d.g, one_less_square(d.x[0])); }});

  ops.define(Op::acos, of_floats(Domain::unit), Elementwise{
      .value = monotonic<ieee::acos>,
      .vjp = [](D d) { return -over_root(d.g, one_less_square(d.x[0])); }});

  ops.define(Op::atan, of_floats(Domain::any), Elementwise{
      .value = monotonic<ieee::atan>,
      .vjp = [](D d) { return over(d.g, 1 + (d.x[0] * d.x[0])); }});

  ops.define(Op::sinh, of_floats(Domain::moderate), Elementwise{
      .value = monotonic<ieee::sinh>,
      .vjp = [](D d) { return d.g * of(Op::cosh, d.x[0]); }});

  ops.define(Op::cosh, of_floats(Domain::moderate), Elementwise{
      .value = hyperbolic_cosine,
      .vjp = [](D d) { return d.g * of(Op::sinh, d.x[0]); }});

  ops.define(Op::asinh, of_floats(Domain::any),       Elementwise{.value = monotonic<ieee::asinh>, .vjp = asinh_vjp});
  ops.define(Op::acosh, of_floats(Domain::above_one), Elementwise{.value = monotonic<ieee::acosh>, .vjp = acosh_vjp});

  ops.define(Op::atanh, of_floats(Domain::unit), Elementwise{
      .value = monotonic<ieee::atanh>,
      .vjp = [](D d) { return over(d.g, one_less_square(d.x[0])); }});

  ops.define(Op::atan2, of_two_floats(), Elementwise{
      .value = [](A in, const Ball& y, const Ball& x) { return angle(in, y, x); },
      .vjp = atan2_vjp});

  ops.define(Op::hypot, of_two_floats(), Elementwise{.value = hypotenuse, .vjp = hypot_vjp});
}
// clang-format on

}  // namespace tensorcheck
