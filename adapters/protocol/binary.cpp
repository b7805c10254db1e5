#include "adapters/protocol/binary.hpp"

#include <cstring>

#include <tensorcheck/error.hpp>

#include "adapters/protocol/raw_values.hpp"
#include "program/schema.hpp"

namespace tensorcheck::protocol {
namespace {

using FunctionRef = std::shared_ptr<const FunctionDef>;

template <class T, class Plain>
concept Is = std::same_as<std::remove_const_t<T>, Plain>;

// The fields of each type, in order, for reading and for writing.
void fields(auto& io, Is<Array> auto& x) {
  io(x.dtype, x.shape);
  io.numbers(is_float(x.dtype), x.values);
}
void fields(auto& io, Is<Arg> auto& x) {
  io(x.tensor, x.is_float);
  if (x.is_scalar()) io.number(x.is_float, x.scalar);
}
void fields(auto& io, Is<Subscript> auto& x) { io(x.type, x.position, x.start, x.stop, x.step); }
void fields(auto& io, Is<Step> auto& x) {
  io(x.op, x.out, x.more_outs, x.args, x.lazy, x.hints);
  if (is_into(x)) io(x.inner);
  if (is_call(x) || is_transform(x)) io(x.function);
  for (const Attribute& each : schema_of(inner_op(x)).attributes) io.attribute(each, x);
}
void fields(auto& io, Is<FunctionDef> auto& x) {
  io(x.name, x.body, x.params, x.returns, x.kernel);
}
void fields(auto& io, Is<Input> auto& x) { io(x.id, x.data, x.requires_grad, x.hints); }
void fields(auto& io, Is<Program> auto& x) { io(x.names, x.inputs, x.steps); }
void fields(auto& io, Is<Observation> auto& x) { io(x.outcome, x.step, x.message, x.tensors); }

std::int64_t bits_of(bool floating, Real value) {
  return floating ? std::bit_cast<std::int64_t>(static_cast<double>(value))
                  : static_cast<std::int64_t>(value);
}

class ByteWriter {
 public:
  explicit ByteWriter(std::size_t numbers) { bytes_.reserve(1024 + (numbers * sizeof(double))); }

  void operator()(const auto&... values) { (put(values), ...); }
  void attribute(const Attribute& attribute, const Step& step) {
    const AttributeValue value = attribute.get(step);
    put(value.index() != 0);
    std::visit([&](const auto& each) { put(each); }, value);
  }

  void number(bool floating, Real value) { put(bits_of(floating, value)); }

  void numbers(bool floating, const std::vector<Real>& values) {
    put_size(values);
    append_raw_values(values, floating, bytes_);
  }

  std::string finish() && { return std::move(bytes_); }

 private:
  void put_size(const auto& range) { put(static_cast<std::uint32_t>(range.size())); }

  void put(Op op) { put(name_of(op)); }
  void put(std::monostate /*unused*/) {}
  /// A function is sent as its position among those sent so far, and in full the first time.
  void put(const FunctionRef& function) {
    const auto [place, is_new] = functions_.emplace(function, functions_.size());
    put(place->second);
    if (is_new) put(*function);
  }

  template <class T>
  void put(const T& value) {
    if constexpr (std::is_scalar_v<T>) {
      bytes_.append(std::bit_cast<std::array<char, sizeof value>>(value).data(), sizeof value);
    } else if constexpr (std::ranges::range<T>) {
      put_size(value);
      for (const auto& item : value) put(item);
    } else if constexpr (requires { value.has_value(); }) {
      put(value.has_value());
      if (value) put(*value);
    } else if constexpr (requires { value.second; }) {
      (*this)(value.first, value.second);
    } else {
      fields(*this, value);
    }
  }

  std::string bytes_ = std::string(1, '\0');
  std::map<FunctionRef, std::uint32_t> functions_;
};

class ByteReader {
 public:
  explicit ByteReader(std::string_view payload) : rest_(payload) { static_cast<void>(raw<char>()); }

  void operator()(auto&... values) { (get(values), ...); }
  void attribute(const Attribute& attribute, Step& step) {
    if (raw<char>() == 0) return;
    AttributeValue value = attribute.zero();
    std::visit([&](auto& each) { get(each); }, value);
    attribute.set(step, std::move(value));
  }

  void number(bool floating, Real& value) {
    value = floating ? static_cast<Real>(raw<double>()) : static_cast<Real>(raw<std::int64_t>());
  }

  void numbers(bool floating, std::vector<Real>& values) {
    const std::size_t count = size(sizeof(double));
    values = raw_values(rest_.substr(0, count * sizeof(double)), floating);
    rest_.remove_prefix(count * sizeof(double));
  }

  void finish() const {
    if (!rest_.empty()) throw InputError("a binary message has bytes left over");
  }

 private:
  template <class T>
  T raw() {
    if (rest_.size() < sizeof(T)) throw InputError("a binary message is cut short");
    T value{};
    std::memcpy(&value, &rest_.front(), sizeof value);
    rest_.remove_prefix(sizeof value);
    return value;
  }

  /// A count of items of at least this many bytes, which the rest of the message must have room
  /// for.
  std::size_t size(std::size_t item_bytes = 1) {
    const auto count = raw<std::uint32_t>();
    const bool plausible =
        count <= rest_.size() / item_bytes && (item_bytes > 1 || count < (1U << 20U));
    if (!plausible) throw InputError("a binary message is cut short");
    return count;
  }

  void get(std::monostate& /*unused*/) {}
  void get(bool& value) { value = raw<char>() != 0; }

  void get(Op& op) {
    std::string name;
    get(name);
    op = op_named(name);
  }

  void get(FunctionRef& function) {
    FunctionRef& known = functions_[raw<std::uint32_t>()];
    if (!known) {
      FunctionDef read;
      get(read);
      known = std::make_shared<const FunctionDef>(std::move(read));
    }
    function = known;
  }

  void get(Hints& hints) {
    for (std::size_t left = size(); left > 0; --left) {
      std::string key;
      get(key);
      get(hints[key]);
    }
  }

  template <class T>
  void get(T& value) {
    if constexpr (NamedEnum<T>) {
      const auto code = raw<std::uint8_t>();
      if (code >= count_of<T>) throw InputError("a binary message holds an unknown code");
      value = static_cast<T>(code);
    } else if constexpr (std::is_scalar_v<T>) {
      value = raw<T>();
    } else if constexpr (std::ranges::range<T>) {
      value.resize(size());
      for (auto& item : value) get(item);
    } else if constexpr (requires { value.has_value(); }) {
      if (raw<char>() != 0) get(value.emplace());
    } else {
      fields(*this, value);
    }
  }

  std::string_view rest_;
  std::map<std::uint32_t, FunctionRef> functions_;
};

std::string written(const auto& value, std::size_t numbers) {
  ByteWriter writer(numbers);
  writer(value);
  return std::move(writer).finish();
}

template <class T>
T parsed(std::string_view payload) {
  ByteReader reader(payload);
  T value;
  reader(value);
  reader.finish();
  return value;
}

}  // namespace

std::string to_binary(const Program& program) { return written(program, program.input_elements()); }

std::string to_binary(const Observation& observation) {
  std::size_t numbers = 0;
  for (const auto& tensor : observation.tensors) numbers += tensor ? tensor->values.size() : 0;
  return written(observation, numbers);
}

Program program_from_binary(std::string_view payload) { return parsed<Program>(payload); }
Observation observation_from_binary(std::string_view payload) {
  return parsed<Observation>(payload);
}

}  // namespace tensorcheck::protocol
