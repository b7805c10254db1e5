// The judge as a service to Python's `check_function`. The exchange is private to the two, and
// python/tensorcheck/function/judge/client.py is the other end.
//
// Each frame is JSON, a zero byte, and then bytes: 8 for each number that a request sends.
//
//   {"case": ...}      The reply describes the right values of each result and gradient. Its bytes
//                      say for each of their elements whether it is undecided.
//   {"observed": ...}  Tensors of the last case. The reply describes the first that is wrong, if
//                      any. Its bytes are the positions of the wrong elements, as int64.
//
// The reply to a request that cannot be answered is {"error": ...}.

#include <unistd.h>

#include <ranges>

#include "adapters/protocol/frames.hpp"
#include "adapters/protocol/raw_values.hpp"
#include "program/json/forms.hpp"
#include "properties/judge/function_case.hpp"
#include "runner/commands/commands.hpp"

namespace tensorcheck {
namespace {

FunctionCase function_case_from(const Field& request, std::string_view bytes) {
  FunctionCase asked;
  asked.program = request["case"].json();
  for (const auto& [name, field] : request["values"].entries()) {
    const DType dtype = request["case"]["inputs"][name]["dtype"].dtype();
    asked.inputs[name] = {field["role"].choice<FunctionInput::Role>("role"),
                          protocol::raw_values_from(field, dtype, bytes), field["error"].number(),
                          field["roundoffs"].integer()};
  }
  for (const Field& name : request["results"].items()) asked.results.push_back(name.text());
  for (const Field& name : request["gradients"].items()) asked.gradients.push_back(name.text());
  request.read("dtype", asked.dtype);
  request.read("widest", asked.widest);
  request.read("exp_error", asked.exp_error);
  request.read("gave_nan", asked.gave_nan);
  request.read("may_drop_nan", asked.may_drop_nan);
  return asked;
}

class FunctionJudge {
 public:
  std::string reply_to(std::string_view payload) {
    const std::size_t end = std::min(payload.find('\0'), payload.size());
    const std::string_view bytes = payload.substr(std::min(end + 1, payload.size()));
    try {
      const Json json = Json::parse(payload.substr(0, end));
      const Field request(json);
      return request.find("case") ? take_case(request, bytes) : check(request["observed"], bytes);
    } catch (const std::exception& cause) {
      return compact_json({{"error", cause.what()}});
    }
  }

 private:
  static constexpr int elements_shown = 5;

  static Json as_json(Real value) {
    return value_json(DType::float64, static_cast<double>(value), Reader::program);
  }

  std::string take_case(const Field& request, std::string_view bytes) {
    allowed_.clear();
    allowed_ = allowed_values(function_case_from(request, bytes));
    Json tensors = Json::object();
    std::string undecided;
    for (const auto& [name, each] : allowed_) {
      tensors[name] = {{"shape", each.tensor.shape},
                       {"offset", undecided.size()},
                       {"has_nan", each.has_nan},
                       {"evidence", name_of(each.evidence)},
                       {"resolution", as_json(each.resolution)}};
      undecided.append(each.undecided.begin(), each.undecided.end());
    }
    return compact_json({{"tensors", tensors}}) + '\0' + undecided;
  }

  /// Each tensor has `values`, and either the `name` of a result or gradient, or what it `held`.
  [[nodiscard]] std::string check(const Field& tensors, std::string_view bytes) const {
    const auto values_at = [&](const Field& place) {
      return protocol::raw_values_from(place, DType::float64, bytes);
    };
    for (Index number = 0; const Field& each : tensors.items()) {
      const auto held = each.find("held");
      const Allowed unchanged = held ? unchanged_values(values_at(*held)) : Allowed();
      const Allowed& allowed = held ? unchanged : allowed_.at(each["name"].text());
      if (const auto wrong = wrong_values(allowed, values_at(each["values"])))
        return describe_wrong(number, allowed.tensor.storage->elements, *wrong);
      ++number;
    }
    return compact_json(Json::object());
  }

  static std::string describe_wrong(Index number, const Elements& allowed,
                                    const WrongValues& wrong) {
    Json worst = Json::array();
    for (const Index position : wrong.positions | std::views::take(elements_shown)) {
      const Ball& ball = allowed[position];
      worst.push_back(Json::array({as_json(ball.mid), as_json(ball.radius)}));
    }
    std::string reply = compact_json(
        {{"wrong", number}, {"worst", worst}, {"relative_error", as_json(wrong.relative_error)}});
    reply += '\0';
    reply.append(reinterpret_cast<const char*>(wrong.positions.data()),
                 wrong.positions.size() * sizeof(Index));
    return reply;
  }

  std::map<std::string, Allowed> allowed_;  ///< For the last case.
};

}  // namespace

int judge_function_command() {
  FunctionJudge service;
  for (protocol::FrameReader requests; requests.fill(STDIN_FILENO);) {
    while (const auto payload = requests.next())
      protocol::send_frame(STDOUT_FILENO, service.reply_to(*payload));
  }
  return 0;
}

}  // namespace tensorcheck
