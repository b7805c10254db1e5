#include <fmt/format.h>

#include "program/json/forms.hpp"

namespace tensorcheck {
namespace {

std::vector<double> doubles_from(const Field& field) {
  const auto numbers = field.nested_numbers().first;
  return {numbers.begin(), numbers.end()};
}

std::vector<bool> flags_from(const Field& field) {
  std::vector<bool> flags;
  for (const Field& item : field.items()) flags.push_back(item.boolean());
  return flags;
}

/// Calls `read(row, item)` for each item of the list at `key`, if there is one.
template <class Read>
void read_column(const Field& field, std::string_view key, MicroBatch& batch, Read read) {
  const auto column = field.find(key);
  if (!column) return;
  const std::vector<Field> items = column->items();
  if (items.size() != batch.size()) {
    column->fail(fmt::format("x has {} rows, and this has {}", batch.size(), items.size()));
  }
  for (std::size_t i = 0; i < items.size(); ++i) read(batch[i], items[i]);
}

MicroBatch micro_batch_from(const Field& field) {
  field.allow_keys({"x", "y", "mask", "keep"});
  MicroBatch batch(field["x"].items().size());
  static_cast<void>(field["y"]);
  read_column(field, "x", batch, [](Row& row, const Field& x) { row.x = doubles_from(x); });
  read_column(field, "y", batch,
              [](Row& row, const Field& y) { row.y = static_cast<double>(y.number()); });
  read_column(field, "mask", batch,
              [](Row& row, const Field& mask) { row.counted = mask.boolean(); });
  read_column(field, "keep", batch,
              [](Row& row, const Field& keep) { row.keep = flags_from(keep); });
  return batch;
}

Optimizer optimizer_from(const Field& field) {
  field.allow_keys(
      {"name", "lr", "lr_decay", "momentum", "weight_decay", "beta1", "beta2", "epsilon"});
  Optimizer optimizer{.name = field["name"].choice<Algorithm>("optimizer"),
                      .lr = static_cast<double>(field["lr"].number())};
  field.read("lr_decay", optimizer.lr_decay);
  field.read("momentum", optimizer.momentum);
  field.read("weight_decay", optimizer.weight_decay);
  field.read("beta1", optimizer.beta1);
  field.read("beta2", optimizer.beta2);
  field.read("epsilon", optimizer.epsilon);
  return optimizer;
}

Json number_json(double value) { return value_json(DType::float64, value, Reader::person); }

Json numbers_json(const std::vector<double>& values) {
  Json json = Json::array();
  for (const double value : values) json.push_back(number_json(value));
  return json;
}

Json micro_batch_json(const MicroBatch& batch) {
  Json json;
  for (const Row& row : batch) {
    json["x"].push_back(numbers_json(row.x));
    json["y"].push_back(number_json(row.y));
    if (counted_items(batch) < std::ssize(batch)) json["mask"].push_back(row.counted ? 1 : 0);
    if (!row.keep.empty())
      json["keep"].push_back(std::vector<int>(row.keep.begin(), row.keep.end()));
  }
  return json;
}

Json optimizer_json(const Optimizer& optimizer) {
  Json json{{"name", name_of(optimizer.name)}, {"lr", optimizer.lr}};
  if (optimizer.lr_decay != 1) json["lr_decay"] = optimizer.lr_decay;
  if (optimizer.momentum != 0) json["momentum"] = optimizer.momentum;
  if (optimizer.weight_decay != 0) json["weight_decay"] = optimizer.weight_decay;
  if (optimizer.name == Algorithm::adam) {
    json["beta1"] = optimizer.beta1;
    json["beta2"] = optimizer.beta2;
    json["epsilon"] = optimizer.epsilon;
  }
  return json;
}

}  // namespace

Training training_from(const Field& field) {
  field.allow_keys({"dtype", "model", "loss", "reduction", "classes", "hidden", "weights",
                    "micro_batches", "window", "epochs", "ranks", "optimizer", "clip_norm",
                    "loss_scale", "batch_norm", "dropout"});
  Training training{.model = field["model"].choice<Model>("model"),
                    .loss = field["loss"].choice<Loss>("loss"),
                    .weights = doubles_from(field["weights"]),
                    .window = field["window"].integer(),
                    .optimizer = optimizer_from(field["optimizer"])};
  for (const Field& batch : field["micro_batches"].items()) {
    training.micro_batches.push_back(micro_batch_from(batch));
  }
  field.read("dtype", training.dtype);
  field.read("reduction", training.reduction);
  field.read("classes", training.classes);
  field.read("hidden", training.hidden);
  field.read("epochs", training.epochs);
  field.read("ranks", training.ranks);
  field.read("batch_norm", training.batch_norm);
  field.read("dropout", training.dropout);
  if (field.find("clip_norm")) field.read("clip_norm", training.clip_norm.emplace());
  if (field.find("loss_scale")) field.read("loss_scale", training.loss_scale.emplace());
  validate(training);
  return training;
}

Json json_of(const Training& training) {
  Json json{{"model", name_of(training.model)}, {"loss", name_of(training.loss)}};
  if (training.dtype != DType::float64) json["dtype"] = name_of(training.dtype);
  if (training.reduction != LossReduction::mean) json["reduction"] = name_of(training.reduction);
  if (training.classes != 1) json["classes"] = training.classes;
  if (training.hidden != 0) json["hidden"] = training.hidden;
  json["weights"] = numbers_json(training.weights);
  for (const MicroBatch& batch : training.micro_batches) {
    json["micro_batches"].push_back(micro_batch_json(batch));
  }
  json["window"] = training.window;
  if (training.epochs != 1) json["epochs"] = training.epochs;
  if (training.ranks != 1) json["ranks"] = training.ranks;
  json["optimizer"] = optimizer_json(training.optimizer);
  if (training.clip_norm) json["clip_norm"] = *training.clip_norm;
  if (training.loss_scale) json["loss_scale"] = *training.loss_scale;
  if (training.batch_norm) json["batch_norm"] = true;
  if (training.dropout != 0) json["dropout"] = training.dropout;
  return json;
}

}  // namespace tensorcheck
