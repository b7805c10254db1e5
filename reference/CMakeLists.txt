tensorcheck_library(reference
  accumulation.cpp any_order.cpp arithmetic.cpp autograd.cpp broadcast.cpp elementwise.cpp
  engine.cpp evaluate.cpp matmul.cpp model.cpp optimizer.cpp promotion.cpp reductions.cpp tensor.cpp
  views.cpp writes.cpp)
target_link_libraries(tensorcheck_reference PUBLIC tensorcheck::program)

if(TENSORCHECK_RUNNER)
  find_package(GMP REQUIRED)
  tensorcheck_library(exact exact.cpp)
  target_link_libraries(tensorcheck_exact PUBLIC tensorcheck::program GMP::gmpxx)
endif()
