#include "adapters/xtensor/scaffold.hpp"

#include <fmt/format.h>

#include "adapters/cpp_source/text.hpp"
#include "adapters/xtensor/spelling.hpp"
#include "build_line.hpp"
#include "helpers_text.hpp"

namespace tensorcheck::xtensor {
namespace {

constexpr bool has_header_folders = TENSORCHECK_HEADER_FOLDERS != 0;

constexpr std::string_view lvalue =
    R"(// In xtensor 0.24, the variance of a temporary view does not compile.
template <class E>
const E& lvalue(const E& expression) {
  return expression;
}
)";

constexpr std::string_view evaluated = R"(template <class E>
auto evaluated(const E& e) { return xt::xarray<std::decay_t<typename E::value_type>>(e); }
)";

constexpr std::string_view strided =
    R"(// The elements of a broadcast or reshaped view of `owner`, as a view with strides.
template <class Owner, class View>
auto strided(Owner& owner, const View& view) {
  std::vector<std::ptrdiff_t> places;
  for (const auto& element : view) places.push_back(&element - owner.data());
  xt::dynamic_shape<std::size_t> shape(view.shape().begin(), view.shape().end());
  xt::dynamic_shape<std::ptrdiff_t> strides(shape.size(), 0);
  auto layout = xt::layout_type::row_major;
  for (std::size_t axis = shape.size(), block = 1; axis-- > 0; block *= shape[axis]) {
    if (places.empty() || shape[axis] == 1) continue;
    strides[axis] = places[block] - places[0];
    if (strides[axis] != std::ptrdiff_t(block)) layout = xt::layout_type::dynamic;
  }
  return xt::strided_view(owner, std::move(shape), std::move(strides),
                          places.empty() ? 0 : places[0], layout);
}
)";

constexpr std::string_view plain =
    R"(// The same view over the bare buffer, so that its C++ type does not depend on how it was made.
template <class View>
auto plain(View&& view) {
  const std::size_t size = view.storage().size();
  return xt::strided_view(
      xt::adapt(view.storage().data(), size, xt::no_ownership(), std::array{size}),
      xt::dynamic_shape<std::size_t>(view.shape().begin(), view.shape().end()),
      xt::dynamic_shape<std::ptrdiff_t>(view.strides().begin(), view.strides().end()),
      view.data_offset(), view.layout());
}
)";

/// Types of one width count as one, and an index may be a `std::size_t`.
cpp_source::Reading reading_of(const std::string& name, const Check& check, Index position) {
  return {fmt::format("sizeof(*{0}.begin()) == sizeof({1}) && "
                      "{2}std::is_floating_point_v<decltype({0})::value_type> &&\n"
                      "        std::ranges::equal({0}.shape(), Shape{3})",
                      name, spelling::element_type(check.dtype), is_float(check.dtype) ? "" : "!",
                      cpp_source::braced(check.low.shape)),
          fmt::format("*std::next({}.begin(), {})", name, position)};
}

}  // namespace

std::vector<std::string> variable_names(const Program& program) {
  return cpp_source::identifiers(program, helpers_text);
}

void add_scaffold(cpp_source::Parts& parts) {
  const auto uses = [&](std::string_view text) { return parts.uses(text); };
  const auto include = [&](bool wanted, std::string_view folder, std::string_view name) {
    if (wanted)
      parts.headers.push_back(
          fmt::format("xtensor/{}{}.hpp", has_header_folders ? folder : "", name));
  };
  include(uses("plain("), "containers/", "xadapt");
  include(true, "containers/", "xarray");
  include(true, "core/", "xmath");
  const auto uses_any = [&](std::initializer_list<std::string_view> texts) {
    return std::ranges::any_of(texts, uses);
  };
  include(uses_any({"xtuple(", "tril(", "triu(", "diagonal("}), "generators/", "xbuilder");
  include(uses_any(
              {"transpose(", "expand_dims(", "squeeze(", "flip(", "roll(", "repeat(", "moveaxis("}),
          "misc/", "xmanipulation");
  include(uses_any({"pad(", "tile("}), "misc/", "xpad");
  include(uses_any({"argmax(", "argmin(", "sort("}), "misc/", "xsort");
  include(uses("searchsorted("), "misc/", "xset_operation");
  include(uses("keep_along("), "views/", "xdynamic_view");
  include(uses("filter("), "views/", "xindex_view");
  if (uses("linalg::")) parts.headers.emplace_back("xtensor-blas/xlinalg.hpp");
  include(uses("broadcast("), "views/", "xbroadcast");
  include(uses("_view("), "views/", "xstrided_view");
  include(uses("xt::view("), "views/", "xview");

  parts.helpers.emplace_back("using Shape = std::vector<std::size_t>;\n");
  if (uses("Axes{")) parts.helpers.back() += "using Axes = std::vector<std::int64_t>;\n";
  if (uses("evaluated(")) parts.helpers.emplace_back(evaluated);
  if (uses("strided(")) parts.helpers.emplace_back(strided);
  if (uses("lvalue(")) parts.helpers.emplace_back(lvalue);
  if (uses("plain(")) parts.helpers.emplace_back(plain);
  add_called_helpers(parts, helpers_text);
  parts.build_line = build_line;
  parts.reading = reading_of;
}

}  // namespace tensorcheck::xtensor
