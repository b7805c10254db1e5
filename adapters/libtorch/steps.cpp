// How libtorch spells each op. The first spelling that applies is run, and printed in reproducers.

#include "adapters/libtorch/steps.hpp"

#include <c10/core/GradMode.h>
#include <torch/version.h>

#include <tensorcheck/serve.hpp>

#include "adapters/libtorch/helpers.hpp"
#include "adapters/libtorch/spell.hpp"
#include "program/schema.hpp"

namespace tensorcheck::libtorch {
namespace {

struct Row {
  std::string_view op;
  DTypeSet dtypes;
  std::vector<Spelling> spellings;
};

constexpr DTypeSet any = DTypeSet::all();
constexpr DTypeSet numbers = numeric_dtypes;
constexpr DTypeSet floats = float_dtypes;
constexpr DTypeSet bits = any - floats;

/// The dtypes for an op that has had float16 kernels on the CPU only since 2.x.
DTypeSet late_float16(DTypeSet dtypes) {
  return TORCH_VERSION_MAJOR >= 2 || requested_device() != "cpu"
             ? dtypes
             : dtypes - DTypeSet{DType::float16};
}

bool has_no_axes(const Step& step) { return !step.axes || step.axes->empty(); }
bool has_every_axis(const Step& step) { return !step.axes; }
bool has_one_axis(const Step& step) { return step.axes && step.axes->size() == 1; }
bool has_no_subscripts(const Step& step) { return step.at.empty(); }
[[maybe_unused]] bool has_fourth(const Step& step) { return step.args.size() == 4; }
bool has_third(const Step& step) { return step.args.size() >= 3; }
bool has_fifth(const Step& step) { return step.args.size() == 5; }
bool has_upstream(const Step& step) { return step.args.size() == 2; }
bool keeps_buffer(const Step& step) { return has_hint(step.hints, "set_to_none", "false"); }

// clang-format off
std::vector<Row> all_rows() {  // NOLINT(readability-function-*): it is a table.
  const bool on_cpu = requested_device() == "cpu";
  return {
    {"add",           any,                   {OVERLOADED(a + b)}},
    {"subtract",      any,                   {OVERLOADED(a - b)}},
    {"multiply",      any,                   {OVERLOADED(a * b)}},
    {"divide",        any,                   {OVERLOADED(a / b)}},
    {"pow",           late_float16(numbers), {OVERLOADED(torch::pow(a, b))}},
    {"remainder",     numbers,               {OVERLOADED(torch::remainder(a, b))}},
    {"floor_divide",  numbers,               {TENSORS(torch::floor_divide(a, b))}},
    {"maximum",       any,                   {TENSORS(torch::maximum(a, b))}},
    {"minimum",       any,                   {TENSORS(torch::minimum(a, b))}},
    {"equal",         any,                   {OVERLOADED(a == b)}},
    {"not_equal",     any,                   {OVERLOADED(a != b)}},
    {"less",          any,                   {OVERLOADED(a < b)}},
    {"less_equal",    any,                   {OVERLOADED(a <= b)}},
    {"greater",       any,                   {OVERLOADED(a > b)}},
    {"greater_equal", any,                   {OVERLOADED(a >= b)}},
    {"logical_and",   any,                   {TENSORS(torch::logical_and(a, b))}},
    {"logical_or",    any,                   {TENSORS(torch::logical_or(a, b))}},
    {"where",         any,                   {TENSORS(torch::where(a, b, c))}},
    {"clip",          late_float16(numbers), {SCALARS(torch::clamp(a, b, c)), TENSORS(torch::clamp(a, b, c))}},
    {"matmul",        late_float16(on_cpu ? numbers : floats), {TENSORS(torch::matmul(a, b))}},

    {"negative", numbers,           {TENSORS(-a)}},
    {"abs",      numbers,           {TENSORS(a.abs())}},
    {"exp",      late_float16(any), {TENSORS(a.exp())}},
    {"log",      late_float16(any), {TENSORS(a.log())}},
    {"sqrt",     late_float16(any), {TENSORS(a.sqrt())}},
    {"tanh",     late_float16(any), {TENSORS(a.tanh())}},
    {"reciprocal",  floats,                {TENSORS(a.reciprocal())}},
    {"square",      numbers,               {TENSORS(a.square())}},
    {"rsqrt",       late_float16(floats),  {TENSORS(a.rsqrt())}},
    {"expm1",       late_float16(floats),  {TENSORS(a.expm1())}},
    {"log1p",       late_float16(floats),  {TENSORS(a.log1p())}},
    {"sin",         late_float16(floats),  {TENSORS(a.sin())}},
    {"cos",         late_float16(floats),  {TENSORS(a.cos())}},
    {"erf",         late_float16(floats),  {TENSORS(a.erf())}},
    {"sign",        numbers,               {TENSORS(a.sign())}},
    {"floor",       late_float16(numbers), {TENSORS(a.floor())}},
    {"isnan",       numbers,               {TENSORS(a.isnan())}},
    {"logical_not", any,                   {TENSORS(a.logical_not())}},
    {"sigmoid",     late_float16(floats),  {TENSORS(a.sigmoid())}},
    {"relu",        late_float16(numbers), {TENSORS(a.relu())}},
    {"silu",        late_float16(floats),  {TENSORS(torch::silu(a))}},
    {"gelu",        late_float16(floats),  {TENSORS(torch::gelu(a))}},
    {"logaddexp",   late_float16(floats),  {TENSORS(torch::logaddexp(a, b))}},
    {"copy",     any,               {TENSORS(a.clone())}},
    {"astype",   any,               {TENSORS(a.to(dtype, false, true))}},

    {"tan",                 late_float16(floats),  {TENSORS(a.tan())}},
    {"asin",                late_float16(floats),  {TENSORS(a.asin())}},
    {"acos",                late_float16(floats),  {TENSORS(a.acos())}},
    {"atan",                late_float16(floats),  {TENSORS(a.atan())}},
    {"sinh",                late_float16(floats),  {TENSORS(a.sinh())}},
    {"cosh",                late_float16(floats),  {TENSORS(a.cosh())}},
    {"asinh",               late_float16(floats),  {TENSORS(a.asinh())}},
    {"acosh",               late_float16(floats),  {TENSORS(a.acosh())}},
    {"atanh",               late_float16(floats),  {TENSORS(a.atanh())}},
    {"log2",                late_float16(floats),  {TENSORS(a.log2())}},
    {"log10",               late_float16(floats),  {TENSORS(a.log10())}},
    {"ceil",                late_float16(numbers), {TENSORS(a.ceil())}},
    {"trunc",               late_float16(numbers), {TENSORS(a.trunc())}},
    {"round",               late_float16(numbers), {TENSORS(a.round())}},
    {"isinf",               numbers,               {TENSORS(a.isinf())}},
    {"isfinite",            numbers,               {TENSORS(a.isfinite())}},
    {"positive",            numbers,               {TENSORS(a.positive())}},
    {"conj",                numbers,               {TENSORS(a.conj())}},
    {"real",                numbers,               {TENSORS(torch::real(a))}},
    {"signbit",             floats,                {TENSORS(a.signbit())}},
    {"softplus",            late_float16(floats),  {TENSORS(torch::softplus(a))}},
    {"atan2",               late_float16(floats),  {TENSORS(torch::atan2(a, b))}},
    {"hypot",               late_float16(floats),  {TENSORS(torch::hypot(a, b))}},
    {"copysign",            late_float16(floats),  {TENSORS(torch::copysign(a, b))}},
    {"nextafter",           late_float16(floats),  {TENSORS(torch::nextafter(a, b))}},
    {"logical_xor",         any,                   {TENSORS(torch::logical_xor(a, b))}},
    {"bitwise_and",         bits,                  {OVERLOADED(a & b)}},
    {"bitwise_or",          bits,                  {OVERLOADED(a | b)}},
    {"bitwise_xor",         bits,                  {OVERLOADED(a ^ b)}},
    {"bitwise_invert",      bits,                  {TENSORS(~a)}},
    {"bitwise_left_shift",  integer_dtypes,        {OVERLOADED(torch::bitwise_left_shift(a, b))}},
    {"bitwise_right_shift", integer_dtypes,        {OVERLOADED(torch::bitwise_right_shift(a, b))}},

    {"sum",  any,    {when(has_every_axis, TENSORS(torch::sum(a, at::OptionalIntArrayRef(), keepdims))), TENSORS(torch::sum(a, axes, keepdims))}},
    {"mean", floats, {when(has_every_axis, TENSORS(torch::mean(a, at::OptionalIntArrayRef(), keepdims))), TENSORS(torch::mean(a, axes, keepdims))}},
    {"max",  any,    {TENSORS(torch::amax(a, axes, keepdims))}},
    {"min",  any,    {TENSORS(torch::amin(a, axes, keepdims))}},
    {"prod", TORCH_VERSION_MAJOR >= 2 ? any : any - half_dtypes,
                     {when(has_no_axes, TENSORS(prod_of_all(a, keepdims))),
                      when(has_one_axis, TENSORS(torch::prod(a, axis, keepdims))),
                      TENSORS(prod_over(a, axes, keepdims))}},

    {"var",       floats, {when(has_every_axis, TENSORS(torch::var(a, at::OptionalIntArrayRef(), as_correction(correction), keepdims))), TENSORS(torch::var(a, axes, as_correction(correction), keepdims))}},
    {"std",       floats, {when(has_every_axis, TENSORS(torch::std(a, at::OptionalIntArrayRef(), as_correction(correction), keepdims))), TENSORS(torch::std(a, axes, as_correction(correction), keepdims))}},
    {"logsumexp", late_float16(floats), {when(has_every_axis, TENSORS(torch::logsumexp(a, every_axis(a), keepdims))), TENSORS(torch::logsumexp(a, axes, keepdims))}},
    {"argmax",    numbers, {when(has_every_axis, TENSORS(torch::argmax(a, c10::nullopt, keepdims))), TENSORS(torch::argmax(a, axis, keepdims))}},
    {"argmin",    numbers, {when(has_every_axis, TENSORS(torch::argmin(a, c10::nullopt, keepdims))), TENSORS(torch::argmin(a, axis, keepdims))}},
#if TORCH_VERSION_MAJOR >= 2
    {"any", any - DTypeSet{DType::uint8}, {when(has_every_axis, TENSORS(torch::any(a, at::OptionalIntArrayRef(), keepdims))), when(has_one_axis, TENSORS(torch::any(a, axis, keepdims))), TENSORS(torch::any(a, at::OptionalIntArrayRef(axes), keepdims))}},
    {"all", any - DTypeSet{DType::uint8}, {when(has_every_axis, TENSORS(torch::all(a, at::OptionalIntArrayRef(), keepdims))), when(has_one_axis, TENSORS(torch::all(a, axis, keepdims))), TENSORS(torch::all(a, at::OptionalIntArrayRef(axes), keepdims))}},
#else
    {"any", any - DTypeSet{DType::uint8}, {TENSORS(torch::any(a, axis, keepdims))}},
    {"all", any - DTypeSet{DType::uint8}, {TENSORS(torch::all(a, axis, keepdims))}},
#endif

    {"log_softmax",     late_float16(floats),  {TENSORS(torch::log_softmax(a, axis))}},
    {"cumulative_sum",  late_float16(numbers), {TENSORS(torch::cumsum(a, axis))}},
    {"cumulative_prod", late_float16(numbers), {TENSORS(torch::cumprod(a, axis))}},
    {"cumulative_max",  late_float16(numbers), {TENSORS(std::get<0>(torch::cummax(a, axis)))}},
    {"softmax", late_float16(floats), {TENSORS(torch::softmax(a, axis))}},
    {"concat",  any,                  {LIST(torch::cat(a, axis))}},
    {"stack",   any,                  {LIST(torch::stack(a, axis))}},

    {"roll", any, {TENSORS(torch::roll(a, shift, axis))}},
    {"tile", any, {TENSORS(torch::tile(a, repetitions))}},
    {"pad",  any, {TENSORS(torch::constant_pad_nd(a, widths))}},
    {"tril", any, {TENSORS(torch::tril(a, k))}},
    {"triu", any, {TENSORS(torch::triu(a, k))}},

    {"take",            any,     {TENSORS(take_any_rank(a, b, axis))}},
    {"take_along_axis", any,     {TENSORS(torch::take_along_dim(a, b, axis))}},
    {"index_add",       numbers, {TENSORS(index_add_any_rank(a, b, c, axis))}},
    {"scatter_add",     numbers, {TENSORS(torch::scatter_add(a, axis, b.expand_as(c), c))}},
    {"index_tensors",   any,     {TENSORS(a.index(subscripts))}},

    {"layer_norm",    late_float16(floats), {TENSORS(torch::layer_norm(a, a.size(-1), b, c, epsilon))}},
    {"nll_loss",      late_float16(floats), {TENSORS(torch::nll_loss_nd(a, b, {}, reduction, ignore_index))}},
    {"cross_entropy", late_float16(floats), {TENSORS(torch::cross_entropy_loss(a, b, {}, reduction, ignore_index))}},
#if TORCH_VERSION_MAJOR >= 2
    {"attention", floats, {when(has_fourth, TENSORS(torch::scaled_dot_product_attention(a, b, c, d, 0, causal))), TENSORS(torch::scaled_dot_product_attention(a, b, c, {}, 0, causal))}},
#endif
#if TORCH_VERSION_MAJOR > 2 || (TORCH_VERSION_MAJOR == 2 && TORCH_VERSION_MINOR >= 4)
    {"rms_norm", floats, {TENSORS(torch::rms_norm(a, a.size(-1), b, epsilon))}},
#endif

    {"count_nonzero",       any,                   {when(has_every_axis, TENSORS(torch::count_nonzero(a))), TENSORS(torch::count_nonzero(a, at::IntArrayRef(axes)))}},
    {"vector_norm",         late_float16(floats),  {when(has_every_axis, TENSORS(torch::linalg_vector_norm(a, step.number("ord"), c10::nullopt, keepdims))), TENSORS(torch::linalg_vector_norm(a, step.number("ord"), axes, keepdims))}},
    {"logcumsumexp",        late_float16(floats),  {TENSORS(torch::logcumsumexp(a, axis))}},
    {"repeat",              any,                   {TENSORS(a.repeat_interleave(step.integer("repeats"), axis))}},
    {"moveaxis",            any,                   {TENSORS(torch::moveaxis(a, step.integer("source"), step.integer("destination")))}},
    {"unstack",             any,                   {TENSORS(part_of(a.unbind(axis), step.integer("position")))}},
    {"sort",                numbers,               {TENSORS(std::get<0>(torch::sort(a, step.flag("stable"), axis, step.flag("descending"))))}},
    {"argsort",             numbers,               {TENSORS(torch::argsort(a, step.flag("stable"), axis, step.flag("descending")))}},
    {"topk",                late_float16(numbers), {TENSORS(torch::topk(a, k, axis, step.flag("largest")))}},
    {"searchsorted",        numbers,               {TENSORS(torch::searchsorted(a, b, false, false, step.choice("side")))}},
    {"vecdot",              late_float16(floats),  {TENSORS(torch::linalg_vecdot(a, b, axis))}},
    {"tensordot",           late_float16(on_cpu ? numbers : floats),{TENSORS(torch::tensordot(a, b, step.list("left_axes"), step.list("right_axes")))}},
    {"einsum",              late_float16(floats),  {LIST(torch::einsum(step.text("equation"), a))}},

    {"conv1d",              late_float16(floats),  {when(has_third, TENSORS(torch::conv1d(a, b, c, step.list("stride"), at::IntArrayRef(step.list("padding")), step.list("dilation"), step.integer("groups")))), TENSORS(torch::conv1d(a, b, {}, step.list("stride"), at::IntArrayRef(step.list("padding")), step.list("dilation"), step.integer("groups")))}},
    {"conv2d",              late_float16(floats),  {when(has_third, TENSORS(torch::conv2d(a, b, c, step.list("stride"), at::IntArrayRef(step.list("padding")), step.list("dilation"), step.integer("groups")))), TENSORS(torch::conv2d(a, b, {}, step.list("stride"), at::IntArrayRef(step.list("padding")), step.list("dilation"), step.integer("groups")))}},
    {"conv3d",              late_float16(floats),  {when(has_third, TENSORS(torch::conv3d(a, b, c, step.list("stride"), at::IntArrayRef(step.list("padding")), step.list("dilation"), step.integer("groups")))), TENSORS(torch::conv3d(a, b, {}, step.list("stride"), at::IntArrayRef(step.list("padding")), step.list("dilation"), step.integer("groups")))}},
    {"conv_transpose1d",    late_float16(floats),  {when(has_third, TENSORS(torch::conv_transpose1d(a, b, c, step.list("stride"), step.list("padding"), step.list("output_padding"), step.integer("groups"), step.list("dilation")))), TENSORS(torch::conv_transpose1d(a, b, {}, step.list("stride"), step.list("padding"), step.list("output_padding"), step.integer("groups"), step.list("dilation")))}},
    {"conv_transpose2d",    late_float16(floats),  {when(has_third, TENSORS(torch::conv_transpose2d(a, b, c, step.list("stride"), step.list("padding"), step.list("output_padding"), step.integer("groups"), step.list("dilation")))), TENSORS(torch::conv_transpose2d(a, b, {}, step.list("stride"), step.list("padding"), step.list("output_padding"), step.integer("groups"), step.list("dilation")))}},
    {"conv_transpose3d",    late_float16(floats),  {when(has_third, TENSORS(torch::conv_transpose3d(a, b, c, step.list("stride"), step.list("padding"), step.list("output_padding"), step.integer("groups"), step.list("dilation")))), TENSORS(torch::conv_transpose3d(a, b, {}, step.list("stride"), step.list("padding"), step.list("output_padding"), step.integer("groups"), step.list("dilation")))}},
    {"avg_pool1d",          late_float16(floats),  {TENSORS(torch::avg_pool1d(a, step.list("kernel_size"), step.list("stride"), step.list("padding"), step.flag("ceil_mode"), step.flag("count_include_pad")))}},
    {"avg_pool2d",          late_float16(floats),  {TENSORS(torch::avg_pool2d(a, step.list("kernel_size"), step.list("stride"), step.list("padding"), step.flag("ceil_mode"), step.flag("count_include_pad")))}},
    {"avg_pool3d",          on_cpu ? floats - half_dtypes : floats,{TENSORS(torch::avg_pool3d(a, step.list("kernel_size"), step.list("stride"), step.list("padding"), step.flag("ceil_mode"), step.flag("count_include_pad")))}},
    {"max_pool1d",          late_float16(floats),  {TENSORS(torch::max_pool1d(a, step.list("kernel_size"), step.list("stride"), step.list("padding"), step.list("dilation"), step.flag("ceil_mode")))}},
    {"max_pool2d",          late_float16(floats),  {TENSORS(torch::max_pool2d(a, step.list("kernel_size"), step.list("stride"), step.list("padding"), step.list("dilation"), step.flag("ceil_mode")))}},
    {"max_pool3d",          late_float16(floats),  {TENSORS(torch::max_pool3d(a, step.list("kernel_size"), step.list("stride"), step.list("padding"), step.list("dilation"), step.flag("ceil_mode")))}},
    {"batch_norm",          late_float16(floats),  {when(has_fifth, TENSORS(torch::batch_norm(a, b, c, d, e, false, 0, epsilon, true))), TENSORS(torch::batch_norm(a, b, c, {}, {}, true, 0, epsilon, true))}},
    {"group_norm",          late_float16(floats),  {TENSORS(torch::group_norm(a, step.integer("groups"), b, c, epsilon))}},

    {"flip",         any, {when(has_every_axis, TENSORS(torch::flip(a, every_axis(a)))), TENSORS(torch::flip(a, axes))}},
    {"diagonal",     any, {TENSORS(torch::diagonal(a, k, -2, -1))}},
    {"broadcast_to", any, {TENSORS(a.broadcast_to(shape))}},
    {"reshape",      any, {TENSORS(a.reshape(shape))}},
    {"permute_dims", any, {TENSORS(a.permute(axes))}},
    {"expand_dims",  any, {TENSORS(a.unsqueeze(axis))}},
    {"squeeze",      any, {TENSORS(a.squeeze(axis))}},
    {"index",        any, {when(has_no_subscripts, TENSORS(a.index({torch::indexing::Ellipsis}))), TENSORS(a.index(subscripts))}},
    {"detach",       any, {TENSORS(a.detach())}},

    {"assign",          any, {SCALARS(a.fill_(b)), TENSORS(a.copy_(b))}},
    {"add_assign",      any, {SCALARS(a += b), TENSORS(a += b)}},
    {"subtract_assign", any, {SCALARS(a -= b), TENSORS(a -= b)}},
    {"multiply_assign", any, {SCALARS(a *= b), TENSORS(a *= b)}},
    {"divide_assign",   any, {SCALARS(a /= b), TENSORS(a /= b)}},

    // As the Python binding takes a[key] += b.
    {"assign_at",          any,     {SCALARS(a.index_put_(subscripts, b)), TENSORS(a.index_put_(subscripts, b))}},
    {"add_assign_at",      numbers, {TENSORS(a.index_put_(subscripts, a.index(subscripts).add_(b)))}},
    {"subtract_assign_at", numbers, {TENSORS(a.index_put_(subscripts, a.index(subscripts).sub_(b)))}},
    {"multiply_assign_at", numbers, {TENSORS(a.index_put_(subscripts, a.index(subscripts).mul_(b)))}},
    {"divide_assign_at",   floats,  {TENSORS(a.index_put_(subscripts, a.index(subscripts).div_(b)))}},

    // The graph is retained, since a case may call backward again.
    {"backward",  floats, {when(has_upstream, TENSORS(a.backward(b, true))), TENSORS(a.backward({}, true))}},
    {"grad",      floats, {TENSORS(a.grad().defined() ? a.grad().clone() : torch::zeros_like(a))}},
    {"zero_grad", floats, {when(keeps_buffer, TENSORS(zero_in_place(a))), TENSORS(a.mutable_grad().reset())}},
#if TORCH_VERSION_MAJOR >= 2
    {"vjp",       floats, {TENSORS(vjp(partial, primal, vector))}},
    {"jvp",       floats, {TENSORS(jvp(partial, primal, vector))}},
#endif
  };
}

/// The ops that take a destination, each for the steps that its plain spellings take.
std::map<std::string_view, Spelling> into_spellings() {  // NOLINT(readability-function-*): it is a table.
  return {
    {"add",             TENSORS(torch::add_out(out, a, b))},
    {"subtract",        TENSORS(torch::sub_out(out, a, b))},
    {"multiply",        TENSORS(torch::mul_out(out, a, b))},
    {"divide",          TENSORS(torch::div_out(out, a, b))},
    {"maximum",         TENSORS(torch::maximum_out(out, a, b))},
    {"less",            TENSORS(torch::lt_out(out, a, b))},
    {"where",           TENSORS(torch::where_out(out, a, b, c))},
    {"matmul",          TENSORS(torch::matmul_out(out, a, b))},
    {"negative",        TENSORS(torch::neg_out(out, a))},
    {"abs",             TENSORS(torch::abs_out(out, a))},
    {"exp",             TENSORS(torch::exp_out(out, a))},
    {"log",             TENSORS(torch::log_out(out, a))},
    {"tanh",            TENSORS(torch::tanh_out(out, a))},
    {"sin",             TENSORS(torch::sin_out(out, a))},
    {"sigmoid",         TENSORS(torch::sigmoid_out(out, a))},
    {"gelu",            TENSORS(torch::gelu_out(out, a))},
    {"sum",             TENSORS(torch::sum_out(out, a, axes, keepdims))},
    {"mean",            TENSORS(torch::mean_out(out, a, axes, keepdims))},
    {"max",             TENSORS(torch::amax_out(out, a, axes, keepdims))},
    {"softmax",         TENSORS(torch::softmax_out(out, a, axis))},
    {"log_softmax",     TENSORS(torch::log_softmax_out(out, a, axis))},
    {"cumulative_sum",  TENSORS(torch::cumsum_out(out, a, axis))},
    {"cumulative_prod", TENSORS(torch::cumprod_out(out, a, axis))},
    {"concat",          LIST(torch::cat_out(out, a, axis))},
    {"stack",           LIST(torch::stack_out(out, a, axis))},
    {"tril",            TENSORS(torch::tril_out(out, a, k))},
    {"triu",            TENSORS(torch::triu_out(out, a, k))},
    {"take_along_axis", TENSORS(torch::take_along_dim_out(out, a, b, axis))},
    {"scatter_add",     TENSORS(torch::scatter_add_out(out, a, axis, b.expand_as(c), c))},
  };
}
// clang-format on

const std::map<std::string_view, Spelling>& into_by_name() {
  static const auto all = into_spellings();
  return all;
}

const std::map<Op, Row>& rows_by_op() {
  static const std::map<Op, Row> by_op = [] {
    std::map<Op, Row> result;
    for (const Row& row : all_rows()) result[op_named(row.op)] = row;
    return result;
  }();
  return by_op;
}

/// A write to a leaf is not recorded, as in an optimizer.
Results take_spelled(X x, const Leaves* leaves) {
  const auto is_written = [&](const at::Tensor& leaf) { return leaf.is_alias_of(x[0]); };
  const c10::AutoGradMode recorded(
      family_of(x.step().op) != Family::write ||
      (leaves != nullptr && std::ranges::none_of(*leaves, is_written)));
  return spelling_of(x.step()).run(x, {});
}

}  // namespace

const Spelling& spelling_of(const Step& step) {
  if (is_into(step)) return into_by_name().at(name_of(step.inner));
  return *std::ranges::find_if(rows_by_op().at(step.op).spellings,
                               [&](const Spelling& each) { return each.applies(step); });
}

void add_steps(Library<at::Tensor>& library, const Leaves* leaves) {
  for (const auto& [op, row] : rows_by_op()) {
    if (schema_of(op).results > 1) {
      library.on(op, row.dtypes, [leaves](X x) { return take_spelled(x, leaves); });
    } else {
      library.on(op, row.dtypes, [leaves](X x) { return std::get<0>(take_spelled(x, leaves)); });
    }
  }
  for (const auto& [name, spelling] : into_by_name()) library.on_into(op_named(name), spelling.run);
}

}  // namespace tensorcheck::libtorch
