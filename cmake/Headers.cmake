# The public headers are include/tensorcheck and reference/core. This lays out the rest of what a
# user includes under the build folder, and installs it all.

set(generated ${PROJECT_BINARY_DIR}/include/tensorcheck)
set(public_includes ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include ${generated}/release-1)

# The core's headers stay beside their sources, to be read together.
file(MAKE_DIRECTORY ${generated})
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/reference/core ${generated}/core SYMBOLIC)

# Makes release 1's header OLD include the public header NEW.
function(tensorcheck_forward old new)
  file(CONFIGURE OUTPUT ${generated}/release-1/${old}.hpp
       CONTENT "#pragma once\n#include <tensorcheck/${new}.hpp>\n")
endfunction()

foreach(old adapters/adapter adapters/library adapters/loop adapters/serve
            program/case program/conventions program/declaration program/dtype program/error
            program/files program/limits program/listing program/names program/op program/program
            program/shape program/tag program/training properties/conformance properties/gtest
            reference/accumulation reference/engine reference/evaluate reference/value)
  cmake_path(GET old FILENAME name)
  tensorcheck_forward(${old} ${name})
endforeach()
foreach(name arithmetic ball broadcast promotion rules tensor)
  tensorcheck_forward(reference/${name} core/${name})
endforeach()
# What was public in these is now in the engine's header.
foreach(name autograd ops)
  tensorcheck_forward(reference/${name} engine)
endforeach()

if(TENSORCHECK_INSTALL)
  install(DIRECTORY include/tensorcheck/ reference/core ${generated}/release-1
          DESTINATION include/tensorcheck FILES_MATCHING PATTERN *.hpp)
endif()
