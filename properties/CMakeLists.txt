find_package(rapidcheck REQUIRED)

tensorcheck_library(properties
  examiner.cpp failure.cpp investigate.cpp judge.cpp probes.cpp property.cpp
  reference_backend.cpp reproduction.cpp search.cpp stated.cpp tags.cpp trial.cpp
  generate/draft.cpp generate/shapes.cpp generate/steps.cpp generate/values.cpp
  shrink/candidates.cpp shrink/order.cpp shrink/shapes.cpp shrink/shrink.cpp shrink/steps.cpp
  shrink/training.cpp shrink/values.cpp
  diagnosis/diagnosis.cpp diagnosis/inquiry.cpp diagnosis/mistakes.cpp diagnosis/probes.cpp
  diagnosis/shares.cpp diagnosis/simulate.cpp diagnosis/weigh.cpp)
# Compiled apart, since their properties share names.
target_sources(tensorcheck_properties PRIVATE
  suites/accumulation.cpp suites/broadcast.cpp suites/gradient.cpp suites/inplace.cpp
  suites/reduce.cpp suites/views.cpp)
target_link_libraries(tensorcheck_properties PUBLIC tensorcheck::reference tensorcheck::adapter rapidcheck)
target_compile_definitions(tensorcheck_properties PUBLIC TENSORCHECK_VERSION="${PROJECT_VERSION}")

# The user links the GoogleTest of their choice.
tensorcheck_library(gtest conformance.cpp)
target_link_libraries(tensorcheck_gtest PUBLIC tensorcheck::properties)
