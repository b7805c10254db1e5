// How each kind of attribute is read, written, printed and checked.
#pragma once

#include "program/json/field.hpp"
#include "program/schema.hpp"

namespace tensorcheck {

struct AttributeForm {
  std::string_view key;  ///< In a case file.
  bool required = true;
  void (*read)(const Field&, Step&) = nullptr;
  Json (*write)(const Step&) = nullptr;             ///< Null, if it is left out.
  std::string (*print)(const Step&) = nullptr;      ///< Empty, if it is left out.
  void (*check)(const Step&) = [](const Step&) {};  ///< Throws an InputError.
};

AttributeForm form_of(Attribute attribute);

}  // namespace tensorcheck
