cmake_minimum_required(VERSION 3.18)
project(headrace VERSION 0.1.0 LANGUAGES C)

option(HEADRACE_TESTS "Build the example and the C tests" OFF)
option(HEADRACE_SANITIZE "Build with ASan and UBSan" OFF)
option(HEADRACE_FUZZ "With the two above, link the fuzzers (needs clang)" OFF)
set(NVIDIA_WHEELS "" CACHE PATH "The folder site-packages/nvidia, if NVRTC should be taken from pip")
set(HEADRACE_ARCHITECTURES "" CACHE STRING "The GPUs to ship kernels for, such as 80;90;ptx. Others compile them at run time.")
if(SKBUILD)
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import nvidia.cuda_nvrtc as wheel; print(*wheel.__path__, end='/..')"
                  OUTPUT_VARIABLE NVIDIA_WHEELS)
endif()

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
if(HEADRACE_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
find_package(Threads REQUIRED)

# The kernel library's text is embedded, since fused kernels are compiled from it at run time.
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
find_path(NVTX_HEADERS nvtx3/nvToolsExt.h HINTS ${NVIDIA_WHEELS}/nvtx/include $ENV{CUDA_HOME}/include /usr/local/cuda/include)
if(NVTX_HEADERS)
  set_source_files_properties(src/exec/accounts.c tests/c/stand_in/nvtx_listener.c
                              PROPERTIES COMPILE_OPTIONS "-DHR_HAS_NVTX;-isystem${NVTX_HEADERS}")
endif()
set(system_libraries Threads::Threads ${CMAKE_DL_LIBS} m)

file(GLOB base_sources CONFIGURE_DEPENDS src/base/*.c)
add_executable(headrace-nvrtc programs/nvrtc.c src/backend/loader.c ${base_sources})
target_include_directories(headrace-nvrtc PRIVATE include src)
target_link_libraries(headrace-nvrtc ${system_libraries})

# Its own kernels are embedded compiled. A sanitized build compiles them at run time instead, with its checks.
add_executable(ship_kernels cmake/ship_kernels.c)
target_link_libraries(ship_kernels headrace_objects ${system_libraries})
set(shipped ${CMAKE_BINARY_DIR}/shipped)
if(NOT HEADRACE_SANITIZE)
  set(shipped_targets cpu ${HEADRACE_ARCHITECTURES})
endif()
add_custom_command(
  OUTPUT ${shipped}/shipped_kernels.c
  COMMAND ${CMAKE_COMMAND} -E env HEADRACE_CACHE_DIR=${shipped}/cache "HEADRACE_CC=${CMAKE_C_COMPILER} -O2"
          HEADRACE_LIBRARY_PATH=${NVIDIA_WHEELS}/cuda_nvrtc/lib:${NVIDIA_WHEELS}/cu13/lib
          $<TARGET_FILE:ship_kernels> ${shipped} ${shipped_targets}
  DEPENDS ship_kernels headrace-nvrtc)
add_library(headrace_kernels OBJECT ${shipped}/shipped_kernels.c)
target_include_directories(headrace_kernels PRIVATE src)
set(objects $<TARGET_OBJECTS:headrace_objects> $<TARGET_OBJECTS:headrace_kernels>)

add_library(headrace SHARED ${objects})
target_link_libraries(headrace PRIVATE ${system_libraries})
if(NOT HEADRACE_SANITIZE) # a sanitizer's runtime may come with the program
  target_link_options(headrace PRIVATE -Wl,--no-undefined)
endif()
install(TARGETS headrace headrace-nvrtc DESTINATION headrace)
install(FILES include/headrace.h DESTINATION headrace/include)

if(HEADRACE_TESTS)
  add_executable(revenue examples/revenue.c)
  target_include_directories(revenue PRIVATE include)
  target_link_libraries(revenue headrace)

  enable_testing()
  add_library(headrace_static STATIC ${objects} tests/c/checks.c)
  target_include_directories(headrace_static PUBLIC include src)
  file(GLOB test_files CONFIGURE_DEPENDS tests/c/test_*.c)
  foreach(file ${test_files})
    get_filename_component(name ${file} NAME_WE)
    add_executable(${name} ${file})
    target_link_libraries(${name} headrace_static ${system_libraries})
    add_test(NAME ${name} COMMAND ${name})
    if(NVIDIA_WHEELS)
      set_tests_properties(${name} PROPERTIES ENVIRONMENT
                           "HEADRACE_LIBRARY_PATH=${NVIDIA_WHEELS}/cuda_nvrtc/lib:${NVIDIA_WHEELS}/cu13/lib")
    endif()
  endforeach()

  # Some tests compare our declarations with NVIDIA's headers, where those are installed.
  find_path(CUDA_HEADERS cuda.h HINTS $ENV{CUDA_HOME}/include /usr/local/cuda/include ${NVIDIA_WHEELS}/cu13/include)
  if(CUDA_HEADERS)
    target_include_directories(headrace_static SYSTEM INTERFACE ${CUDA_HEADERS})
  endif()

  # The fuzzers are always compiled, so that they keep up with the library.
  file(GLOB fuzzers CONFIGURE_DEPENDS tests/fuzz/*.c)
  foreach(file ${fuzzers})
    get_filename_component(name ${file} NAME_WE)
    if(HEADRACE_FUZZ)
      add_executable(fuzz_${name} ${file})
      target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer -rdynamic)
    else()
      add_library(fuzz_${name} OBJECT ${file})
    endif()
    target_include_directories(fuzz_${name} PRIVATE tests/c)
    target_link_libraries(fuzz_${name} headrace_static ${system_libraries})
  endforeach()

  # A copy of the library whose steps can be made to fail.
  add_library(headrace_faulty SHARED ${objects} tests/c/faults/injector.c)
  target_include_directories(headrace_faulty PRIVATE include src)
  target_link_libraries(headrace_faulty PRIVATE ${system_libraries})
  foreach(name malloc calloc realloc aligned_alloc posix_memalign strdup strndup free mmap pthread_create
               open mkostemp read pread write pwrite hr_arena_alloc hr_arena_copy hr_arena_string hr_arena_make_room
               hr_program_compile hr_kernels_open)
    target_link_options(headrace_faulty PRIVATE -Wl,--wrap=${name})
  endforeach()

  # The cluster's tests compile this for themselves. It is listed so that clang-tidy knows its flags.
  add_library(spy OBJECT tests/cluster/spy.c)

  # Libraries that tests load in place of NVIDIA's.
  file(GLOB stand_ins CONFIGURE_DEPENDS tests/c/stand_in/*.c)
  foreach(file ${stand_ins})
    get_filename_component(name ${file} NAME_WE)
    add_library(stand_in_${name} MODULE ${file})
    target_include_directories(stand_in_${name} PRIVATE include src)
    target_link_libraries(stand_in_${name} PRIVATE ${system_libraries})
    set_target_properties(stand_in_${name} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.1
                          LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/stand_in)
  endforeach()
endif()
