tensorcheck_library(program
  conventions.cpp declaration.cpp dtype.cpp files.cpp listing.cpp names.cpp program.cpp shape.cpp
  training.cpp
  json/case_form.cpp json/declaration_form.cpp json/field.cpp json/program_form.cpp json/text.cpp
  json/training_form.cpp)
target_link_libraries(tensorcheck_program PUBLIC fmt::fmt nlohmann_json::nlohmann_json)
