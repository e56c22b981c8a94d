/* The parts of the CUDA driver's and NVRTC's interfaces that Headrace uses, declared here so that building needs no
 * toolkit. Their enumerations are `unsigned`. A test compares all of this with NVIDIA's headers. */
#pragma once

#include <stddef.h>

typedef unsigned hr_cu_result;
typedef unsigned long long hr_cu_address;
typedef struct CUctx_st *hr_cu_context;
typedef struct CUstream_st *hr_cu_stream;
typedef struct CUevent_st *hr_cu_event;
typedef struct CUmod_st *hr_cu_module;
typedef struct CUfunc_st *hr_cu_function;
typedef struct CUmemPoolHandle_st *hr_cu_pool;
typedef struct _nvrtcProgram *hr_nvrtc_program;

/* It is passed as a `struct CUmemPoolProps_st`. */
struct CUmemPoolProps_st;
typedef struct {
    unsigned allocation_type, handle_types, location_type;
    int device;
    void *security;
    unsigned char reserved[64];
} hr_cu_pool_properties;

struct CUuuid_st;
typedef unsigned char hr_cu_uuid[16];

/* Each is known here by NVIDIA's name after HR_. */
#define HR_CUDA_CONSTANTS(X)                                                                                           \
    X(CUDA_SUCCESS, 0)                                                                                                 \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2)                                                                                     \
    X(CUDA_ERROR_STUB_LIBRARY, 34)                                                                                     \
    X(CUDA_ERROR_NO_DEVICE, 100)                                                                                       \
    X(CUDA_ERROR_NOT_READY, 600)                                                                                       \
    X(CUDA_ERROR_ILLEGAL_ADDRESS, 700)                                                                                 \
    X(CUDA_ERROR_HARDWARE_STACK_ERROR, 714)                                                                            \
    X(CUDA_ERROR_NOT_SUPPORTED, 801)                                                                                   \
    X(CUDA_ERROR_LAUNCH_FAILED, 719)                                                                                   \
    X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                                                                    \
    X(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 39)                                                          \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                                                                \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                                                                \
    X(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, 33)                                                                              \
    X(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID, 34)                                                                           \
    X(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID, 50)                                                                           \
    X(CU_DEVICE_ATTRIBUTE_INTEGRATED, 18)                                                                              \
    X(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, 89)                                                               \
    X(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, 115)                                                                 \
    X(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1)                                                                          \
    X(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, 3)                                                                           \
    X(CU_FUNC_ATTRIBUTE_NUM_REGS, 4)                                                                                   \
    X(CU_STREAM_NON_BLOCKING, 1)                                                                                       \
    X(CU_EVENT_DEFAULT, 0)                                                                                             \
    X(CU_EVENT_DISABLE_TIMING, 2)                                                                                      \
    X(CU_MEM_ALLOCATION_TYPE_PINNED, 1)                                                                                \
    X(CU_MEM_LOCATION_TYPE_DEVICE, 1)                                                                                  \
    X(CU_MEM_ATTACH_GLOBAL, 1)                                                                                         \
    X(CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, 4)                                                                            \
    X(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, 5)

#define HR_NVRTC_CONSTANTS(X)                                                                                          \
    X(NVRTC_SUCCESS, 0)                                                                                                \
    X(NVRTC_ERROR_OUT_OF_MEMORY, 1)

#define HR_DECLARE_CONSTANT(name, value) HR_##name = (value),
enum { HR_CUDA_CONSTANTS(HR_DECLARE_CONSTANT) HR_NVRTC_CONSTANTS(HR_DECLARE_CONSTANT) };

/* Our name, the exported symbol, and the parameters. Every function returns a result code. */
/* clang-format off */
#define HR_CUDA_FUNCTIONS(X)                                                                                           \
    X(init, cuInit, unsigned)                                                                                          \
    X(get_version, cuDriverGetVersion, int *)                                                                          \
    X(get_error_name, cuGetErrorName, hr_cu_result, const char **)                                                     \
    X(get_error_text, cuGetErrorString, hr_cu_result, const char **)                                                   \
    X(count_devices, cuDeviceGetCount, int *)                                                                          \
    X(get_device, cuDeviceGet, int *, int)                                                                             \
    X(get_device_name, cuDeviceGetName, char *, int, int)                                                              \
    X(get_device_uuid, cuDeviceGetUuid_v2, struct CUuuid_st *, int)                                                    \
    X(get_device_bytes, cuDeviceTotalMem_v2, size_t *, int)                                                            \
    X(get_device_attribute, cuDeviceGetAttribute, int *, unsigned, int)                                                \
    X(retain_context, cuDevicePrimaryCtxRetain, hr_cu_context *, int)                                                  \
    X(get_context, cuCtxGetCurrent, hr_cu_context *)                                                                   \
    X(set_context, cuCtxSetCurrent, hr_cu_context)                                                                     \
    X(await_context, cuCtxSynchronize, void)                                                                           \
    X(get_memory, cuMemGetInfo_v2, size_t *, size_t *)                                                                 \
    X(alloc, cuMemAlloc_v2, hr_cu_address *, size_t)                                                                   \
    X(free, cuMemFree_v2, hr_cu_address)                                                                               \
    X(alloc_managed, cuMemAllocManaged, hr_cu_address *, size_t, unsigned)                                             \
    X(prefetch, cuMemPrefetchAsync, hr_cu_address, size_t, int, hr_cu_stream)                                          \
    X(alloc_pinned, cuMemHostAlloc, void **, size_t, unsigned)                                                         \
    X(pin, cuMemHostRegister_v2, void *, size_t, unsigned)                                                             \
    X(unpin, cuMemHostUnregister, void *)                                                                              \
    X(free_pinned, cuMemFreeHost, void *)                                                                              \
    X(create_pool, cuMemPoolCreate, hr_cu_pool *, const struct CUmemPoolProps_st *)                                    \
    X(destroy_pool, cuMemPoolDestroy, hr_cu_pool)                                                                      \
    X(set_pool_attribute, cuMemPoolSetAttribute, hr_cu_pool, unsigned, void *)                                         \
    X(get_pool_attribute, cuMemPoolGetAttribute, hr_cu_pool, unsigned, void *)                                         \
    X(trim_pool, cuMemPoolTrimTo, hr_cu_pool, size_t)                                                                  \
    X(queue_alloc, cuMemAllocFromPoolAsync, hr_cu_address *, size_t, hr_cu_pool, hr_cu_stream)                         \
    X(queue_free, cuMemFreeAsync, hr_cu_address, hr_cu_stream)                                                         \
    X(fill, cuMemsetD8Async, hr_cu_address, unsigned char, size_t, hr_cu_stream)                                       \
    X(upload, cuMemcpyHtoDAsync_v2, hr_cu_address, const void *, size_t, hr_cu_stream)                                 \
    X(download, cuMemcpyDtoHAsync_v2, void *, hr_cu_address, size_t, hr_cu_stream)                                     \
    X(copy, cuMemcpyDtoDAsync_v2, hr_cu_address, hr_cu_address, size_t, hr_cu_stream)                                  \
    X(create_stream, cuStreamCreate, hr_cu_stream *, unsigned)                                                         \
    X(destroy_stream, cuStreamDestroy_v2, hr_cu_stream)                                                                \
    X(query_stream, cuStreamQuery, hr_cu_stream)                                                                       \
    X(await_stream, cuStreamSynchronize, hr_cu_stream)                                                                 \
    X(follow_event, cuStreamWaitEvent, hr_cu_stream, hr_cu_event, unsigned)                                            \
    X(create_event, cuEventCreate, hr_cu_event *, unsigned)                                                            \
    X(destroy_event, cuEventDestroy_v2, hr_cu_event)                                                                   \
    X(record_event, cuEventRecord, hr_cu_event, hr_cu_stream)                                                          \
    X(query_event, cuEventQuery, hr_cu_event)                                                                          \
    X(time_events, cuEventElapsedTime, float *, hr_cu_event, hr_cu_event)                                              \
    X(load_module, cuModuleLoadData, hr_cu_module *, const void *)                                                     \
    X(unload_module, cuModuleUnload, hr_cu_module)                                                                     \
    X(get_function, cuModuleGetFunction, hr_cu_function *, hr_cu_module, const char *)                                 \
    X(get_function_attribute, cuFuncGetAttribute, int *, unsigned, hr_cu_function)                                     \
    X(launch, cuLaunchKernel, hr_cu_function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,    \
      hr_cu_stream, void **, void **)

#define HR_NVRTC_FUNCTIONS(X)                                                                                          \
    X(get_version, nvrtcVersion, int *, int *)                                                                         \
    X(count_architectures, nvrtcGetNumSupportedArchs, int *)                                                           \
    X(get_architectures, nvrtcGetSupportedArchs, int *)                                                                \
    X(create, nvrtcCreateProgram, hr_nvrtc_program *, const char *, const char *, int, const char *const *,            \
      const char *const *)                                                                                             \
    X(destroy, nvrtcDestroyProgram, hr_nvrtc_program *)                                                                \
    X(compile, nvrtcCompileProgram, hr_nvrtc_program, int, const char *const *)                                        \
    X(get_log_size, nvrtcGetProgramLogSize, hr_nvrtc_program, size_t *)                                                \
    X(get_log, nvrtcGetProgramLog, hr_nvrtc_program, char *)                                                           \
    X(get_ptx_size, nvrtcGetPTXSize, hr_nvrtc_program, size_t *)                                                       \
    X(get_ptx, nvrtcGetPTX, hr_nvrtc_program, char *)                                                                  \
    X(get_binary_size, nvrtcGetCUBINSize, hr_nvrtc_program, size_t *)                                                  \
    X(get_binary, nvrtcGetCUBIN, hr_nvrtc_program, char *)
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define HR_DECLARE_FUNCTION(name, symbol, ...) hr_cu_result (*name)(__VA_ARGS__);

typedef struct {
    HR_CUDA_FUNCTIONS(HR_DECLARE_FUNCTION)
} hr_cuda_functions;

typedef struct {
    HR_NVRTC_FUNCTIONS(HR_DECLARE_FUNCTION)
} hr_nvrtc_functions;
