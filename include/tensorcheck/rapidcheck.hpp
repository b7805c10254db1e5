// RapidCheck generators of shapes, arrays and programs, and an assertion that a program conforms.
// For RC_GTEST_PROP, include <gtest/gtest.h> and then <rapidcheck/gtest.h> too.
#pragma once

#include <rapidcheck.h>

#include <tensorcheck/conformance.hpp>
#include <tensorcheck/formula.hpp>

namespace tensorcheck {
namespace gen {

/// Mostly of low rank and small extents; now and then of rank up to 8, with a length near a vector
/// register's, or empty. RapidCheck's size bounds the rank and the extents.
rc::Gen<Shape> shape();

/// `count` shapes that broadcast together, also as they shrink.
rc::Gen<std::vector<Shape>> broadcastable(std::size_t count);

rc::Gen<DType> dtype(DTypeSet choices = DTypeSet::all());

/// Finite values: small and exact, or with every bit drawn. Only the values shrink.
rc::Gen<Array> array(DType dtype, const Shape& shape);

/// The same, with NaN, infinities, signed zeros, subnormals and extremes among them.
rc::Gen<Array> special_array(DType dtype, const Shape& shape);

/// The programs of these suites or properties, within the backend's capabilities also as they
/// shrink. With none named: small programs of every suite, none of whose steps must be refused.
rc::Gen<Program> program(const Declaration& backend, const std::vector<std::string>& suites = {});
rc::Gen<Program> program(const Adapter& backend, const std::vector<std::string>& suites = {});

/// Small programs of these ops, or of any.
rc::Gen<Program> program(OpSet ops, DTypeSet dtypes = DTypeSet::all());
rc::Gen<Program> program();

}  // namespace gen

// How RapidCheck prints a counterexample. A Shape is a vector, which it prints as we do.
void showValue(DType dtype, std::ostream& out);
void showValue(Op op, std::ostream& out);
void showValue(const Array& array, std::ostream& out);
void showValue(const Program& program, std::ostream& out);

void assert_conforms(Adapter& adapter, const Case& content, const char* file, int line);

}  // namespace tensorcheck

/// In a property: fails with the first wrong step unless the adapter is right on the program. A
/// program that is unspecified or unsupported, or that meets a known fault, is discarded.
#define TENSORCHECK_ASSERT_CONFORMS(adapter, ...) \
  ::tensorcheck::assert_conforms(adapter, __VA_ARGS__, __FILE__, __LINE__)
