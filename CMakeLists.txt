cmake_minimum_required(VERSION 3.18)
project(headrace VERSION 0.1.0 LANGUAGES C)

option(HEADRACE_TESTS "Build the example and the C tests (needs cmocka)" OFF)
option(HEADRACE_SANITIZE "Build with ASan and UBSan" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
add_compile_definitions(_GNU_SOURCE HR_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(HEADRACE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer -g)
  add_link_options(-fsanitize=address,undefined)
endif()
find_package(Threads REQUIRED)

# The kernel library is text: it is compiled at run time, for whichever target runs the query.
file(GLOB_RECURSE kernel_files CONFIGURE_DEPENDS src/kernels/*.h)
set(embedded_kernels ${CMAKE_BINARY_DIR}/embedded_kernels.c)
add_custom_command(
  OUTPUT ${embedded_kernels}
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${PROJECT_SOURCE_DIR}/src/kernels -DOUTPUT=${embedded_kernels}
          -P ${PROJECT_SOURCE_DIR}/cmake/embed_kernels.cmake
  DEPENDS ${kernel_files} cmake/embed_kernels.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
add_library(headrace_objects OBJECT ${sources} ${embedded_kernels})
target_include_directories(headrace_objects PUBLIC include src)
set(system_libraries Threads::Threads ${CMAKE_DL_LIBS} m)

add_library(headrace SHARED $<TARGET_OBJECTS:headrace_objects>)
target_link_libraries(headrace PRIVATE ${system_libraries})
install(TARGETS headrace LIBRARY DESTINATION headrace)
install(FILES include/headrace.h DESTINATION headrace/include)

if(HEADRACE_TESTS)
  add_executable(revenue examples/revenue.c)
  target_include_directories(revenue PRIVATE include)
  target_link_libraries(revenue headrace)

  enable_testing()
  add_library(headrace_static STATIC $<TARGET_OBJECTS:headrace_objects>)
  target_include_directories(headrace_static PUBLIC include src)
  file(GLOB test_files CONFIGURE_DEPENDS tests/c/test_*.c)
  foreach(file ${test_files})
    get_filename_component(name ${file} NAME_WE)
    add_executable(${name} ${file})
    target_link_libraries(${name} headrace_static cmocka ${system_libraries})
    add_test(NAME ${name} COMMAND ${name})
  endforeach()
endif()
