#include "tests/fuzz/targets.hpp"

#include <tensorcheck/accumulation.hpp>
#include <tensorcheck/error.hpp>
#include <tensorcheck/listing.hpp>

#include "adapters/protocol/messages.hpp"

namespace tensorcheck::fuzz {
namespace {

template <class Work>
void allowing_refusal(Work work) {
  try {
    work();
  } catch (const InputError&) {   // NOLINT(bugprone-empty-catch): these three are right answers.
  } catch (const Unspecified&) {  // NOLINT(bugprone-empty-catch)
  } catch (const Unsupported&) {  // NOLINT(bugprone-empty-catch)
  }
}

void evaluate_if_small(const Program& program) {
  const auto is_large = [](const Step& step) {
    Real elements = 1;
    for (const Index extent : step.shape) elements *= static_cast<Real>(extent);
    return elements > 256 && elements < 0x1p40L;  // Past that, it must be refused at once.
  };
  if (program.input_elements() <= 256 && program.steps.size() <= 16 &&
      std::ranges::none_of(program.steps, is_large))
    evaluate(program, {});
}

void evaluate_if_small(const Training& training) {
  if (training.weights.size() <= 16 && training.epochs <= 3) evaluate(training, {}, DType::float64);
}

}  // namespace

void case_reader(std::string_view bytes) {
  std::optional<CaseFile> file;
  allowing_refusal([&] { file = parse_case(bytes); });
  if (!file) return;
  const auto* program = std::get_if<Program>(&file->content);
  if (program != nullptr && program->input_elements() > 4096) return;
  listing(file->content);
  const std::string text = format_case(*file);
  if (format_case(parse_case(text)) != text)
    throw std::logic_error("it does not read back: " + text);
  allowing_refusal(
      [&] { std::visit([](const auto& content) { evaluate_if_small(content); }, file->content); });
}

void reply_decoder(std::string_view bytes) {
  static const Case asked = parse_case(R"({"format": 1,
    "inputs": {"a": {"dtype": "float64", "shape": [2], "values": [1, 2]}},
    "steps": [{"out": "b", "op": "add", "args": ["a", 1]}]})")
                                .content;
  allowing_refusal([&] { protocol::describe(asked, protocol::decode_observation(asked, bytes)); });
  allowing_refusal([&] { protocol::decode_greeting(bytes); });
  allowing_refusal([&] { protocol::decode_source(bytes); });
}

}  // namespace tensorcheck::fuzz
