foreach(tests test_command test_scripts.Right test_scripts.Wrong test_scripts.Trainers)
  add_test(NAME watch/${tests} COMMAND Python3::Interpreter -m unittest --verbose ${tests}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(watch/${tests} PROPERTIES
    ENVIRONMENT "PYTHONDONTWRITEBYTECODE=1;TENSORCHECK_COMMAND=$<TARGET_FILE:tensorcheck>"
    SKIP_REGULAR_EXPRESSION "TENSORCHECK_[A-Z]+_PYTHON is not set")
  if(tests MATCHES scripts)
    set_tests_properties(watch/${tests} PROPERTIES LABELS external)
  endif()
endforeach()
