# The Python packages need no building. The runner looks for them, and for a link to the default
# interpreter, under share/tensorcheck. The pyproject.toml at the root makes a wheel of all that.

tensorcheck_data(tensorcheck_adapters python/tensorcheck_adapters)
tensorcheck_data(tensorcheck_watch python/tensorcheck_watch)
if(SKBUILD)
  # A wheel has the packages that users import in site-packages, and its prefix inside the first.
  install(DIRECTORY tensorcheck tensorcheck_adapters DESTINATION ${SKBUILD_PLATLIB_DIR}
          PATTERN __pycache__ EXCLUDE)
else()
  tensorcheck_data(tensorcheck python/tensorcheck)
endif()

function(tensorcheck_python_has_numpy result candidate)
  execute_process(COMMAND ${candidate} -c "import numpy, sys; sys.exit(sys.version_info < (3, 10))"
                  RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

# The first python3 on the path need not be the one that the package manager gave NumPy to.
find_program(TENSORCHECK_PYTHON NAMES python3 VALIDATOR tensorcheck_python_has_numpy
             DOC "The default interpreter of the Python backends: 3.10 or later, with NumPy")

# An installed tensorcheck has no such link, since it may be moved: it takes python3 from the path.
set(link ${PROJECT_BINARY_DIR}/share/tensorcheck/python3)
if(TENSORCHECK_PYTHON)
  file(CREATE_LINK ${TENSORCHECK_PYTHON} ${link} SYMBOLIC)
else()
  file(REMOVE ${link})
  message(STATUS "No Python with NumPy was found: the Python backends will need --python")
endif()
