#include "adapters/protocol/messages.hpp"

#include <fmt/format.h>

#include <unordered_map>

#include "adapters/protocol/binary.hpp"
#include "adapters/protocol/frames.hpp"
#include "adapters/protocol/raw_values.hpp"
#include "program/json/forms.hpp"

namespace tensorcheck::protocol {
namespace {

TensorId tensor_count(const Case& content) {
  const auto* program = std::get_if<Program>(&content);
  return static_cast<TensorId>(program != nullptr
                                   ? program->names.size()
                                   : 1 + windows_of(std::get<Training>(content)).size());
}

/// In protocol 1 a case says format 1 whatever it holds, since a worker gets only what it declares.
Json request_case_json(Case content) {
  Json json = json_of(CaseFile{std::move(content)}, Reader::program);
  json["format"] = 1;
  return json;
}

Case case_of_request(const Field& request) {
  Case content = case_from(request["case"]).content;
  if (auto* program = std::get_if<Program>(&content)) program->is_format_1 = false;
  return content;
}

Json observation_json(const Case& content, const Observation& observation) {
  Json json{{"outcome", name_of(observation.outcome)}};
  if (observation.outcome == Outcome::refused || observation.outcome == Outcome::unreadable)
    json["step"] = observation.step;
  if (!observation.message.empty()) json["message"] = observation.message;
  json["tensors"] = Json::object();
  for (TensorId id = 0; id < std::ssize(observation.tensors); ++id) {
    if (const auto& tensor = observation.tensors[id]) {
      json["tensors"][tensor_name(content, id)] = json_of(*tensor, Reader::program);
    }
  }
  return json;
}

/// Unlike a case file's, these values are not rounded: one outside its dtype is for the judge to
/// see. But a float is a double however it is printed, also as 1152921504606847000.
Array observed_array(const Field& field, std::string_view bytes) {
  Array array{field["dtype"].dtype(), field["shape"].integers(), {}};
  if (const Field values = field["values"]; values.json().is_object()) {
    array.values = raw_values_from(values, array.dtype, bytes);
    return array;
  }
  array.values = field["values"].nested_numbers().first;
  for (Real& value : array.values)
    value = is_float(array.dtype) ? round_to(DType::float64, value) : value + 0;
  return array;
}

Observation observation_from(const Case& content, std::string_view payload) {
  const std::size_t end = std::min(payload.find('\0'), payload.size());
  const std::string_view bytes = payload.substr(std::min(end + 1, payload.size()));
  const auto json = parse_json_unordered(payload.substr(0, end));
  const Field field(json);
  Observation observation{.outcome = field["outcome"].choice<Outcome>("outcome")};
  field.read("step", observation.step);
  field.read("message", observation.message);
  const auto tensors = field.find("tensors");
  if (!tensors) return observation;
  std::unordered_map<std::string, TensorId> ids;
  observation.tensors.resize(tensor_count(content));
  for (TensorId id = 0; id < std::ssize(observation.tensors); ++id)
    ids[tensor_name(content, id)] = id;
  for (const auto& [name, tensor] : tensors->entries()) {
    if (const auto id = ids.find(name); id != ids.end() && !tensor.json().is_null())
      observation.tensors[id->second] = observed_array(tensor, bytes);
  }
  return observation;
}

Reproduction reproduction_from(const Field& field) {
  Reproduction reproduction{.title = field["title"].text(),
                            .content = case_of_request(field),
                            .must_refuse = field["must_refuse"].boolean()};
  for (TensorId id = 0; id < tensor_count(reproduction.content); ++id) {
    if (const auto check = field["checks"].find(tensor_name(reproduction.content, id))) {
      reproduction.checks.push_back({id, (*check)["dtype"].dtype(), array_from((*check)["low"]),
                                     array_from((*check)["high"])});
      if (const auto position = check->find("shown")) {
        reproduction.shown = id;
        reproduction.position = position->integer();
      }
    }
  }
  return reproduction;
}

Json answer_json(Adapter& adapter, const Field& request) {
  const std::string kind = request["request"].text();
  try {
    if (kind == "reproduce") return {{"source", adapter.reproduce(reproduction_from(request))}};
    if (kind != "run") throw Unsupported("this adapter does not know the request '" + kind + "'");
    const Case content = case_of_request(request);
    return observation_json(content, adapter.run(content));
  } catch (const Unsupported& error) {
    return {{"outcome", "unsupported"}, {"message", error.what()}};
  }
}

}  // namespace

std::string encode_greeting(const Greeting& greeting) {
  return compact_json({{"protocol", version},
                       {"encoding", greeting.binary ? binary_encoding : "json"},
                       {"forks", greeting.forks},
                       {"declaration", json_of(greeting.declaration)}});
}

std::string encode_failure_to_start(std::string_view cause) {
  return compact_json({{"protocol", version}, {"error", cause}});
}

Greeting decode_greeting(std::string_view payload) {
  const Json json = parse_json(payload);
  const Field field(json);
  if (const Index spoken = field["protocol"].integer(); spoken != version) {
    throw InputError(fmt::format("it speaks protocol {}, and this tensorcheck speaks protocol {}",
                                 spoken, version));
  }
  if (const auto error = field.find("error")) throw InputError(error->text());
  Greeting greeting{.declaration = declaration_from(field["declaration"])};
  std::string encoding;
  field.read("encoding", encoding);
  greeting.binary = encoding == binary_encoding;
  field.read("forks", greeting.forks);
  field.read("raw_values", greeting.raw_values);
  return greeting;
}

std::string encode_run(const Case& content, bool binary, bool raw_values) {
  const auto* program = std::get_if<Program>(&content);
  if (program != nullptr && binary) return to_binary(*program);
  Case sent = content;
  std::string bytes;
  std::map<std::string, Json> places;
  if (program != nullptr && raw_values) places = extract_raw_values(std::get<Program>(sent), bytes);
  Json request{{"request", "run"}, {"case", request_case_json(std::move(sent))}};
  for (auto& [name, place] : places) request["case"]["inputs"][name]["values"] = std::move(place);
  return bytes.empty() ? compact_json(request) : compact_json(request) + '\0' + bytes;
}

Observation decode_observation(const Case& content, std::string_view payload) {
  Observation observation =
      is_binary(payload) ? observation_from_binary(payload) : observation_from(content, payload);
  if (observation.outcome == Outcome::crashed || observation.outcome == Outcome::timed_out)
    throw InputError("only the runner tells of a crash or a hang");
  observation.tensors.resize(tensor_count(content));
  for (TensorId id = 0; id < std::ssize(observation.tensors); ++id) {
    if (const auto& tensor = observation.tensors[id]; tensor && !is_filled(*tensor)) {
      throw InputError(
          fmt::format("tensor '{}' has shape {} and {} values; if the library gave that, reply "
                      "with the outcome \"unreadable\"",
                      tensor_name(content, id), format_list(tensor->shape), tensor->values.size()));
    }
  }
  return observation;
}

std::string encode_reproduce(const Reproduction& reproduction) {
  Json request{{"request", "reproduce"},
               {"title", reproduction.title},
               {"case", request_case_json(reproduction.content)},
               {"must_refuse", reproduction.must_refuse},
               {"checks", Json::object()}};
  for (const Check& check : reproduction.checks) {
    request["checks"][tensor_name(reproduction.content, check.tensor)] = {
        {"dtype", name_of(check.dtype)},
        {"low", json_of(check.low, Reader::program)},
        {"high", json_of(check.high, Reader::program)}};
  }
  if (reproduction.shown != no_tensor) {
    request["checks"][tensor_name(reproduction.content, reproduction.shown)]["shown"] =
        reproduction.position;
  }
  return compact_json(request);
}

std::string decode_source(std::string_view payload) {
  const Json json = parse_json(payload);
  const Field field(json);
  if (const auto source = field.find("source")) return source->text();
  std::string message = "this adapter writes no reproducers";
  field.read("message", message);
  throw Unsupported(message);
}

std::string answer(Adapter& adapter, std::string_view request) {
  if (is_binary(request)) return to_binary(adapter.run(program_from_binary(request)));
  return compact_json(answer_json(adapter, Field(parse_json(request))));
}

std::string describe(const Case& content, const Observation& observation) {
  return pretty_json(observation_json(content, observation));
}

}  // namespace tensorcheck::protocol
