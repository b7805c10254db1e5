find_package(rapidcheck REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     blame/*.cpp gate/*.cpp generate/*.cpp judge/*.cpp known/*.cpp packs/*.cpp search/*.cpp shrink/*.cpp
     sweep/*.cpp)
tensorcheck_library(properties ${sources})
# Compiled apart, since their properties share names.
file(GLOB suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} suites/*.cpp)
target_sources(tensorcheck_properties PRIVATE ${suites})
target_link_libraries(tensorcheck_properties PUBLIC tensorcheck::training rapidcheck)

# The user links the GoogleTest of their choice.
tensorcheck_library(gtest bindings/conformance.cpp bindings/suite_gate.cpp)
target_link_libraries(tensorcheck_gtest PUBLIC tensorcheck::properties)

tensorcheck_library(rapidcheck bindings/assertion.cpp bindings/programs.cpp bindings/shapes.cpp)
target_link_libraries(tensorcheck_rapidcheck PUBLIC tensorcheck::gtest)
