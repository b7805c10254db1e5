// The reference as a service to Python's `check_function`. The exchange is private to the two.
//
// Each frame is JSON, a zero byte, and 8 bytes for each number. A request has a case, the values of
// its inputs with their relative errors, and the names of the tensors that it wants. The reply has
// a midpoint and a radius for each of their elements, or says why the case is open.

#include <unistd.h>

#include <tensorcheck/engine.hpp>

#include "adapters/protocol/frames.hpp"
#include "adapters/protocol/raw_values.hpp"
#include "program/json/forms.hpp"
#include "properties/judge/expected_text.hpp"
#include "runner/commands/commands.hpp"

namespace tensorcheck {
namespace {

Conventions conventions_asked(const Field& request) {
  Conventions conventions;
  for (const auto& [name, value] : request["conventions"].entries())
    set_convention(conventions, name, value.text());
  // The user states this of their own kernel, so the limit on a library's budgets does not apply.
  conventions.exp_ulps += static_cast<double>(request["more_exp_ulps"].number());
  return conventions;
}

void fill_input(Tensor input, const Field& place, std::string_view bytes) {
  const std::vector<Real> values = protocol::raw_values_from(place, input.dtype, bytes);
  if (std::ssize(values) != input.size()) place.fail("these values do not fill the shape");
  const Real error = place["error"].number();
  for (auto value = values.begin(); Ball& element : input) {
    element = {*value, std::isfinite(*value) ? error * std::abs(*value) : 0};
    ++value;
  }
}

void append_balls(const Tensor& tensor, std::string& bytes) {
  for (const Ball& element : tensor) {
    const Ball ball = element.or_nan ? Ball::undecided() : in_doubles(element, tensor.dtype);
    const std::array pair{static_cast<double>(ball.mid), static_cast<double>(ball.radius)};
    bytes.append(reinterpret_cast<const char*>(pair.data()), sizeof pair);
  }
}

std::string bounds_for(const Field& request, std::string_view bytes) {
  const Program program = program_from(request["case"]);
  const Conventions conventions = conventions_asked(request);
  Engine engine(conventions);
  engine.load_inputs(program);
  for (const Input& input : program.inputs)
    fill_input(engine.tensor(input.id), request["values"][program.name(input.id)], bytes);
  for (const Step& step : program.steps) engine.take(step);

  Json shapes = Json::array();
  std::string balls;
  for (const Field& name : request["wanted"].items()) {
    const auto id = std::ranges::find(program.names, name.text()) - program.names.begin();
    if (id == std::ssize(program.names)) name.fail("the case has no such tensor");
    shapes.push_back(engine.tensor(static_cast<TensorId>(id)).shape);
    append_balls(engine.tensor(static_cast<TensorId>(id)), balls);
  }
  return compact_json({{"shapes", shapes}}) + '\0' + balls;
}

std::string reply_to(std::string_view payload) {
  const std::size_t end = std::min(payload.find('\0'), payload.size());
  try {
    const Json request = Json::parse(payload.substr(0, end));
    return bounds_for(Field(request), payload.substr(std::min(end + 1, payload.size())));
  } catch (const std::exception& cause) {
    return compact_json({{"open", cause.what()}});
  }
}

}  // namespace

int bounds_command() {
  for (protocol::FrameReader requests; requests.fill(STDIN_FILENO);) {
    while (const auto payload = requests.next())
      protocol::send_frame(STDOUT_FILENO, reply_to(*payload));
  }
  return 0;
}

}  // namespace tensorcheck
