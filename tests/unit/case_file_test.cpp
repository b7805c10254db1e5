#include <tensorcheck/listing.hpp>

#include "adapters/protocol/binary.hpp"
#include "adapters/protocol/messages.hpp"
#include "properties/judge/reference_backend.hpp"
#include "properties/judge/stated.hpp"
#include "properties/suites/property.hpp"
#include "tests/unit/support.hpp"

namespace tensorcheck {
namespace {

std::string with_input(const std::string& input, const std::string& steps = "") {
  return R"({"format": 1, "inputs": {"a": )" + input + R"(}, "steps": [)" + steps + "]}";
}

std::string with_steps(const std::string& steps) {
  return with_input(R"({"dtype": "float32", "shape": [2, 2], "values": [1, "nan", "-inf", 4]})",
                    steps);
}

std::string tidied(const std::string& text) { return format_case(parse_case(text)); }
std::string mistake_in(const std::string& text) {
  return error_of([&] { parse_case(text); });
}

TEST(CaseFile, EveryGeneratedCaseReadsBackBitForBit) {
  ReferenceBackend backend;
  backend.declaration().capabilities.hints = {{"shapes", "dynamic", {Op::call}}};
  backend.declaration().capabilities.kernels = {
      define_op("cube", [](const Value& x) { return x * x * x; }, {.dtypes = float_dtypes})};
  for (const Property& property : all_properties()) {
    for (Index i = 0; i < (property.default_cases > 500 ? 40 : 3); ++i) {
      const Case content = draw_case(property, backend.declaration(), 1, i)->back().content;
      const Case read = parse_case(format_case({content})).content;
      ASSERT_EQ(protocol::encode_run(read, false), protocol::encode_run(content, false))
          << property.name << " " << i;
      if (const auto* program = std::get_if<Program>(&content)) {
        ASSERT_EQ(format_case({protocol::program_from_binary(protocol::to_binary(*program))}),
                  format_case({content}));
      }
    }
  }
}

TEST(CaseFile, KeepsInt64AndNegativeZero) {
  const auto values = [](const std::string& input) {
    return std::get<Program>(parse_case(tidied(with_input(input))).content).inputs[0].data.values;
  };
  EXPECT_EQ(
      values(
          R"({"dtype": "int64", "shape": [2], "values": [9223372036854775807, -9007199254740993]})"),
      (Values{0x1p63L - 1, -0x1p53L - 1}));
  EXPECT_TRUE(std::signbit(values(R"({"dtype": "float16", "shape": [], "values": -0.0})")[0]));
  EXPECT_EQ(values(R"({"dtype": "bfloat16", "shape": [3], "values": [0.1, 257, 1e39]})"),
            (Values{0x1.9ap-4, 256, infinity}));
  EXPECT_EQ(values(R"({"dtype": "float16", "shape": [3], "values": [65519, 65520, 3e-8]})"),
            (Values{65504, infinity, 0x1p-24}));
}

TEST(CaseFile, ReadsTheSameAsPeopleSaveIt) {
  const std::string clean = with_steps(R"({"out": "b", "op": "sum", "args": ["a"], "axes": [0]})");
  std::string little = "\xff\xfe", big;
  for (const char letter : clean) {
    little += {letter, '\0'};
    big += {'\0', letter};
  }
  const std::string by_hand =
      "// mine\r\n{\"steps\": [{\"axes\": [0.0], \"args\": [\"a\"], \"op\": \"sum\", \"out\": "
      "\"b\",},], /* later */\r\n"
      R"("inputs": {"a": {"values": [[1, NaN], [-Infinity, 4]], "shape": [2.0, 2], "dtype": "F32"}}, "format": 1})";
  for (const std::string& text : {"\xef\xbb\xbf" + clean, little, big, by_hand})
    EXPECT_EQ(tidied(text), tidied(clean));
}

TEST(CaseFile, ReadsUtf16BeyondAscii) {
  const std::u16string text =
      u"\ufeff{\"format\": 1, \"note\": \"\u00e9\u4e2d\U0001F600\", \"inputs\": {}, \"steps\": []}";
  std::string little, big;
  for (const char16_t unit : text) {
    little += {static_cast<char>(unit & 0xffU), static_cast<char>(unit >> 8U)};
    big += {static_cast<char>(unit >> 8U), static_cast<char>(unit & 0xffU)};
  }
  for (const std::string& bytes : {little, big, little.substr(2), big.substr(2)})
    EXPECT_EQ(parse_case(bytes).note, "\u00e9\u4e2d\U0001F600");
}

TEST(CaseFile, NamesThePlaceAndCauseOfAMistake) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {with_steps(R"({"out": "b", "op": "mutliply", "args": ["a", "a"]})"),
       "steps[0].op: unknown op 'mutliply'; did you mean 'multiply'?"},
      {with_steps(R"({"out": "b", "op": "sum", "args": ["a"], "keepdim": true})"),
       "did you mean 'keepdims'?"},
      {with_steps(R"({"out": "b", "op": "add", "args": ["a", "c"]})"),
       "steps[0].args[1]: unknown tensor 'c'"},
      {with_steps(R"({"out": "b", "op": "add", "args": ["a"]})"), "takes 2 arguments, not 1"},
      {with_steps(R"({"out": "a", "op": "copy", "args": ["a"]})"), "'a' is defined twice"},
      {with_steps(R"({"out": "b", "op": "copy", "args": ["a"], "lazy": true})"),
       "a later step must use it"},
      {with_steps(R"({"out": "b", "op": "index", "args": ["a"], "at": [[0, 1, 0]]})"),
       "step cannot be 0"},
      {with_input(R"({"dtype": "int8", "shape": [1], "values": [300]})"),
       "inputs.a.values: 300 is not a value of int8"},
      {with_input(R"({"dtype": "int8", "shape": [3], "values": [1, 2]})"),
       "takes 3 values, and 2 are given"},
      {with_input(R"({"dtype": "int8", "shape": [2, 1], "values": [[1, 2]]})"),
       "the lists nest as [1, 2]"},
      {with_input(R"({"dtype": "int8", "shape": [2], "values": [1, "x"]})"), "inputs.a.values[1]"},
      {with_input(R"({"dtype": "int8", "dtype": "int8"})"),
       "line 1: the key \"dtype\" is given twice"},
      {with_input(R"({"dtype": "int8", "shape": [0, 4294967296, 4294967296], "values": []})"),
       "past the limit"},
      {R"({"format": 3, "graph": []})", "this is case format 3"},
      {std::string("\xff\xfe{\0\x00\xd8}\0", 8), "damaged at byte 4"},
      {std::string("\xff\xfe{\0}", 5), "cut short"},
      {"{\n\"format\": 1\n\"inputs\": {}}", "line 3"},
      {std::string(100, '['), "nesting is past the limit"},
      {"", "empty"},
  };
  for (const auto& [text, cause] : mistakes) EXPECT_TRUE(mentions(mistake_in(text), cause));
}

TEST(CaseFile, RefusesAResultPastTheLimit) {
  const CaseFile file = parse_case(with_input(
      R"({"dtype": "int8", "shape": [100000], "values": 1})",
      R"({"out": "b", "op": "expand_dims", "args": ["a"], "axis": 1}, {"out": "c", "op": "add", "args": ["a", "b"]})"));
  EXPECT_TRUE(mentions(error_of([&] { disagreement(file, {}); }),
                       "steps[1] (add): shape [100000, 100000] is past the limit"));
}

TEST(CaseFile, AWrongExpectationIsFound) {
  CaseFile file = read_case(TENSORCHECK_SOURCE "/tests/cases/basics/column-plus-row.json");
  EXPECT_EQ(disagreement(file, {}), std::nullopt);
  file.expect[0].values[3] = 21;
  EXPECT_EQ(disagreement(file, {}), "expect.c: its value at [1, 1] is 22, not 21");
  file.expects_refusal = true;
  EXPECT_TRUE(mentions(disagreement(file, {}).value_or(""), "is not refused"));
}

TEST(Protocol, ACutOrAlteredBinaryReplyIsAnErrorOrAnObservation) {
  ReferenceBackend backend;
  const Case content = read_case(TENSORCHECK_SOURCE "/tests/cases/basics/bias.json").content;
  const std::string reply = protocol::to_binary(backend.run(content));
  EXPECT_EQ(protocol::decode_observation(content, reply).tensors[2].value_or(Array()).values,
            (Values{11, 22, 33, 14, 25, 36}));
  for (std::size_t size = 1; size < reply.size(); ++size) {
    EXPECT_THROW(protocol::decode_observation(content, reply.substr(0, size)), InputError);
    std::string altered = reply;
    altered[size] = '\xff';
    static_cast<void>(error_of(
        [&] { EXPECT_EQ(protocol::decode_observation(content, altered).tensors.size(), 3U); }));
  }
}

TEST(Text, ControlCharactersAndBadBytesAreSpelledOut) {
  EXPECT_EQ(printable("a\x1b[2J\xff\xc2\x9b\xc3\xa9\n"), "a\\x1b[2J\\xff\\xc2\\x9b\xc3\xa9\n");
}

TEST(KnownFault, AppliesWithinItsVersions) {
  const KnownFault fault{.since = "1.13", .until = "2.14.1"};
  EXPECT_TRUE(fault.applies_to("any", "2.9.1+cpu"));
  EXPECT_TRUE(fault.applies_to("any", "1.13.0"));
  EXPECT_FALSE(fault.applies_to("any", "1.9"));
  EXPECT_FALSE(fault.applies_to("any", "2.15"));
}

}  // namespace
}  // namespace tensorcheck
