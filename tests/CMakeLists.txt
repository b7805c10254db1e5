add_subdirectory(loops)
add_subdirectory(python)
add_subdirectory(sdk)
