// The judge as a service to Python's `check_function`. The exchange is private to the two, and
// python/tensorcheck/function/judge/client.py is the other end.
//
// Each frame is JSON, a zero byte, and then bytes: 8 for each number that a request sends.
//
//   {"case": ...}      The reply describes the right values of each result and gradient. Its bytes
//                      say for each of their elements whether it is undecided.
//   {"observed": ...}  Tensors of the last case. The reply describes the first that is wrong, if
//                      any. Its bytes are the positions of the wrong elements, as int64. If none is
//                      wrong, it describes the first that is inaccurate. With "confirms", that must
//                      be the inaccuracy which was last found without.
//
// The reply to a request that cannot be answered is {"error": ...}.

#include <unistd.h>

#include <ranges>

#include "adapters/protocol/frames.hpp"
#include "adapters/protocol/raw_values.hpp"
#include "program/json/forms.hpp"
#include "properties/judge/function_accuracy.hpp"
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
  for (const Field& name : request["cancelling"].items()) asked.cancelling.insert(name.text());
  for (const auto& [name, dtype] : request["widened"].entries())
    asked.widened[name] = dtype.dtype();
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
      return request.find("case") ? take_case(request, bytes) : check(request, bytes);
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
    accuracy_.reset();
    allowed_.clear();
    FunctionCase asked = function_case_from(request, bytes);
    allowed_ = allowed_values(asked);
    accuracy_.emplace(std::move(asked), allowed_);
    bool measures = false;
    request.read("measures", measures);
    for (auto& [name, each] : allowed_) accuracy_->weigh(name, each, measures);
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
  std::string check(const Field& request, std::string_view bytes) {
    const std::vector<Field> tensors = request["observed"].items();
    const auto values_at = [&](const Field& place) {
      return protocol::raw_values_from(place, DType::float64, bytes);
    };
    std::vector<std::vector<Real>> observed;
    observed.reserve(tensors.size());
    for (const Field& each : tensors) {
      const auto held = each.find("held");
      const Allowed unchanged = held ? unchanged_values(values_at(*held)) : Allowed();
      const Allowed& allowed = held ? unchanged : allowed_.at(each["name"].text());
      if (const auto wrong =
              wrong_values(allowed, observed.emplace_back(values_at(each["values"]))))
        return describe_wrong(observed.size() - 1, allowed.tensor.storage->elements, *wrong);
    }
    bool confirms = false;
    request.read("confirms", confirms);
    double score = 0;
    for (std::size_t number = 0; number < tensors.size(); ++number) {
      if (tensors[number].find("held") || (confirms && number != suspect_.first)) continue;
      const std::string name = tensors[number]["name"].text();
      const AccuracyVerdict verdict = accuracy_->judge(name, observed[number]);
      score = std::max(score, verdict.score);
      if (!verdict.inaccuracy ||
          (confirms && !suspect_.second.is_confirmed_by(*verdict.inaccuracy)))
        continue;
      if (!confirms) suspect_ = {number, *verdict.inaccuracy};
      return describe_inaccurate(number, *verdict.inaccuracy, score);
    }
    return compact_json({{"score", as_json(score)}});
  }

  static std::string with_elements(Json reply, std::span<const Index> positions,
                                   std::span<const Ball> worst) {
    for (const Ball& ball : worst)
      reply["worst"].push_back(Json::array({as_json(ball.mid), as_json(ball.radius)}));
    return compact_json(reply) + '\0' +
           std::string(reinterpret_cast<const char*>(positions.data()), positions.size_bytes());
  }

  static std::string describe_wrong(std::size_t number, const Elements& allowed,
                                    const WrongValues& wrong) {
    std::vector<Ball> worst;
    for (const Index position : wrong.positions | std::views::take(elements_shown))
      worst.push_back(allowed[position]);
    return with_elements({{"wrong", number}, {"relative_error", as_json(wrong.relative_error)}},
                         wrong.positions, worst);
  }

  static std::string describe_inaccurate(std::size_t number, const Inaccuracy& found,
                                         double score) {
    const auto positions = found.examples | std::views::keys;
    const auto balls = found.examples | std::views::values;
    const Json inaccuracy{{"pattern", name_of(found.pattern)},
                          {"summary", found.summary()},
                          {"explanation", found.explanation()},
                          {"fresh_factors", fresh_factors}};
    return with_elements({{"wrong", number}, {"score", as_json(score)}, {"inaccuracy", inaccuracy}},
                         std::vector(positions.begin(), positions.end()),
                         std::vector(balls.begin(), balls.end()));
  }

  // These two are for the last case.
  std::map<std::string, Allowed> allowed_;
  std::optional<FunctionAccuracy> accuracy_;
  std::pair<std::size_t, Inaccuracy> suspect_;  ///< With its place among the observed tensors.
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
