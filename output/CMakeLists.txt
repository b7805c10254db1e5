tensorcheck_library(output junit.cpp markup.cpp progress.cpp publish.cpp text.cpp)
target_link_libraries(tensorcheck_output PUBLIC tensorcheck::reference)
