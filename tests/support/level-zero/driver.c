// A Level Zero driver for tests. Its "device" is host memory, and each command runs as it is
// appended. It has enough for Intel's SYCL runtime to make a queue, allocate and copy.
//
// It is built with the headers of spec 1.4, so later functions are put in their tables by number.
#include <level_zero/ze_ddi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OK ZE_RESULT_SUCCESS
// Zeroes a structure of properties, apart from its stype and pNext.
#define CLEAR(properties) memset((char *)(properties) + 16, 0, sizeof *(properties) - 16)

// The loader may keep a pointer at the start of a handle.
static struct { void *reserved[8]; } driver, device;

static ze_result_t succeed() { return OK; }

// Objects and allocations.

typedef struct block {
    char *base;
    size_t size;
    ze_memory_type_t type;
    struct block *next;
} block;

static block *blocks, *spare;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

// Takes the first block that `is_wanted` out of `list`. The lock is held.
#define TAKE(list, is_wanted) \
    ({ \
        block **link = &(list), *it; \
        while ((it = *link) && !(is_wanted)) link = &it->next; \
        if (it) *link = it->next; \
        it; \
    })

// As a real driver's pools do, this hands out the address that was released last.
static ze_result_t allocate(size_t size, size_t alignment, ze_memory_type_t type, void **out) {
    if (size > 1ull << 32) return ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
    if (alignment < 64) alignment = 64;
    pthread_mutex_lock(&lock);
    block *found = TAKE(spare, it->size == size && (size_t)it->base % alignment == 0);
    if (!found) {
        found = malloc(sizeof *found);
        if (posix_memalign((void **)&found->base, alignment, size)) abort();
    }
    *found = (block){found->base, size, type, blocks};
    blocks = found;
    *out = found->base;
    pthread_mutex_unlock(&lock);
    return OK;
}

static ze_result_t release(void *base) {
    pthread_mutex_lock(&lock);
    block *found = TAKE(blocks, it->base == base);
    if (found) found->next = spare, spare = found;
    pthread_mutex_unlock(&lock);
    if (!found && getenv("TEST_DRIVER_ABORTS_ON_BAD_FREE")) abort();
    return found ? OK : ZE_RESULT_ERROR_INVALID_ARGUMENT;
}

static block block_of(const void *inside) {
    pthread_mutex_lock(&lock);
    block *at = blocks;
    while (at && (size_t)((const char *)inside - at->base) >= at->size) at = at->next;
    block found = at ? *at : (block){0};
    pthread_mutex_unlock(&lock);
    return found;
}

static ze_result_t make(void *out) {
    ze_result_t result = allocate(64, 0, ZE_MEMORY_TYPE_UNKNOWN, out);
    if (result == OK) memset(*(void **)out, 0, 64);
    return result;
}

// By the number of arguments that come before the new handle.
static ze_result_t make_after_2(void *a, void *b, void *out) { return make(out); }
static ze_result_t make_after_3(void *a, void *b, void *c, void *out) { return make(out); }
static ze_result_t make_after_4(void *a, void *b, void *c, void *d, void *out) { return make(out); }

static ze_result_t alloc_host(void *context, void *desc, size_t size, size_t alignment, void **out) {
    return allocate(size, alignment, ZE_MEMORY_TYPE_HOST, out);
}

static ze_result_t alloc_device(void *context, void *desc, size_t size, size_t alignment, void *on,
                                void **out) {
    return allocate(size, alignment, ZE_MEMORY_TYPE_DEVICE, out);
}

static ze_result_t alloc_shared(void *context, void *device_desc, void *host_desc, size_t size,
                                size_t alignment, void *on, void **out) {
    return allocate(size, alignment, ZE_MEMORY_TYPE_SHARED, out);
}

static ze_result_t mem_free(void *context, void *base) { return release(base); }
static ze_result_t mem_free_ext(void *context, void *desc, void *base) { return release(base); }

static ze_result_t alloc_properties(void *context, const void *inside,
                                    ze_memory_allocation_properties_t *out, void **on) {
    CLEAR(out);
    out->type = block_of(inside).type;
    out->pageSize = 4096;
    if (on) *on = out->type > ZE_MEMORY_TYPE_HOST ? &device : NULL;
    return OK;
}

static ze_result_t address_range(void *context, const void *inside, void **base, size_t *size) {
    block found = block_of(inside);
    if (base) *base = found.base;
    if (size) *size = found.size;
    return found.base ? OK : ZE_RESULT_ERROR_INVALID_ARGUMENT;
}

// Commands.

static ze_result_t copy(void *list, void *to, const void *from, size_t size) {
    memmove(to, from, size);
    return OK;
}

static ze_result_t fill(void *list, char *to, const char *pattern, size_t period, size_t size) {
    for (size_t at = 0; at < size; at++) to[at] = pattern[at % period];
    return OK;
}

// A fence is never signalled.
static ze_result_t fence_status(void *fence) { return ZE_RESULT_NOT_READY; }

static ze_result_t queue_synchronize(void *queue, uint64_t timeout) {
    while (getenv("TEST_DRIVER_HANGS")) pause();
    return OK;
}

static ze_result_t kernel_name(void *kernel, size_t *size, char *name) {
    if (name) strncpy(name, "saxpy", *size);
    *size = sizeof "saxpy";
    return OK;
}

// Discovery.

static ze_result_t init(void) {
    return getenv("TEST_DRIVER_REFUSES_INIT") ? ZE_RESULT_ERROR_UNINITIALIZED : OK;
}

static int one(uint32_t *count, void *room) {
    int fits = room && *count;
    *count = 1;
    return fits;
}

static ze_result_t none(void *owner, uint32_t *count) {
    *count = 0;
    return OK;
}

static ze_result_t driver_get(uint32_t *count, void **out) {
    if (one(count, out)) *out = &driver;
    return OK;
}

static ze_result_t device_get(void *owner, uint32_t *count, void **out) {
    if (one(count, out)) *out = &device;
    return OK;
}

static ze_result_t api_version(void *owner, uint32_t *out) {
    *out = ZE_MAKE_VERSION(1, 6);
    return OK;
}

static ze_result_t driver_properties(void *owner, ze_driver_properties_t *out) {
    CLEAR(out);
    out->driverVersion = 0x0106ffff;
    return OK;
}

static ze_result_t last_error(void *owner, const char **out) {
    *out = "";
    return OK;
}

static ze_result_t extension_function(void *owner, const char *name, void **out) {
    *out = strcmp(name, "zexCounterBasedEventCreate2") ? NULL : make_after_3;
    return *out ? OK : ZE_RESULT_ERROR_INVALID_ARGUMENT;
}

static ze_result_t device_properties(void *owner, ze_device_properties_t *out) {
    CLEAR(out);
    out->type = ZE_DEVICE_TYPE_GPU;
    out->vendorId = 0x8086; // The SYCL runtime lists no other.
    out->maxMemAllocSize = 1ull << 32;
    out->numThreadsPerEU = out->numEUsPerSubslice = out->numSubslicesPerSlice = out->numSlices = 1;
    out->timerResolution = 1;
    out->timestampValidBits = out->kernelTimestampValidBits = 32;
    strcpy(out->name, "debugcaps test driver (host memory)");
    return OK;
}

static ze_result_t compute_properties(void *owner, ze_device_compute_properties_t *out) {
    CLEAR(out);
    out->maxTotalGroupSize = out->maxGroupSizeX = out->maxGroupSizeY = out->maxGroupSizeZ = 256;
    out->numSubGroupSizes = 1;
    out->subGroupSizes[0] = 16;
    return OK;
}

static ze_result_t module_properties(void *owner, ze_device_module_properties_t *out) {
    CLEAR(out);
    return OK;
}

static ze_result_t image_properties(void *owner, ze_device_image_properties_t *out) {
    CLEAR(out);
    return OK;
}

static ze_result_t access_properties(void *owner, ze_device_memory_access_properties_t *out) {
    CLEAR(out);
    out->hostAllocCapabilities = out->deviceAllocCapabilities =
        out->sharedSingleDeviceAllocCapabilities = ZE_MEMORY_ACCESS_CAP_FLAG_RW;
    return OK;
}

static ze_result_t memory_properties(void *owner, uint32_t *count,
                                     ze_device_memory_properties_t *out) {
    if (!one(count, out)) return OK;
    CLEAR(out);
    out->totalSize = 1ull << 32;
    return OK;
}

static ze_result_t queue_groups(void *owner, uint32_t *count,
                                ze_command_queue_group_properties_t *out) {
    if (!one(count, out)) return OK;
    out->flags = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE | ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY;
    out->maxMemoryFillPatternSize = 128;
    out->numQueues = 1;
    return OK;
}

// The tables. The loader owns them, and they are only as long as its version of the spec.

#define TABLE(group, name) \
    ze_result_t zeGet##group##ProcAddrTable(ze_api_version_t version, ze_##name##_dditable_t *table)
#define SET(slot, function) (table->pfn##slot = (void *)(function))
#define SET_SINCE(minor, slot, function) \
    if (version >= ZE_MAKE_VERSION(1, minor)) ((void **)table)[slot] = (function)

TABLE(Global, global) {
    SET(Init, init);
    SET_SINCE(10, 1, driver_get); // zeInitDrivers
    return OK;
}

TABLE(Driver, driver) {
    SET(Get, driver_get), SET(GetApiVersion, api_version), SET(GetProperties, driver_properties);
    SET(GetExtensionProperties, none), SET(GetExtensionFunctionAddress, extension_function);
    SET_SINCE(6, 6, last_error); // zeDriverGetLastErrorDescription
    return OK;
}

TABLE(Device, device) {
    SET(Get, device_get), SET(GetSubDevices, none), SET(GetProperties, device_properties);
    SET(GetComputeProperties, compute_properties), SET(GetModuleProperties, module_properties);
    SET(GetImageProperties, image_properties), SET(GetMemoryAccessProperties, access_properties);
    SET(GetMemoryProperties, memory_properties), SET(GetCommandQueueGroupProperties, queue_groups);
    SET(GetCacheProperties, none), SET(GetStatus, succeed);
    return OK;
}

TABLE(Context, context) {
    SET(Create, make_after_2), SET(CreateEx, make_after_4), SET(Destroy, release);
    SET(GetStatus, succeed), SET(MakeMemoryResident, succeed);
    return OK;
}

TABLE(CommandQueue, command_queue) {
    SET(Create, make_after_3), SET(Destroy, release), SET(ExecuteCommandLists, succeed);
    SET(Synchronize, queue_synchronize);
    return OK;
}

TABLE(CommandList, command_list) {
    SET(Create, make_after_3), SET(CreateImmediate, make_after_3), SET(Destroy, release);
    SET(Close, succeed), SET(Reset, succeed), SET(AppendMemoryCopy, copy), SET(AppendMemoryFill, fill);
    SET(AppendBarrier, succeed), SET(AppendSignalEvent, succeed), SET(AppendWaitOnEvents, succeed);
    SET(AppendEventReset, succeed), SET(AppendWriteGlobalTimestamp, succeed);
    SET(AppendLaunchKernel, succeed), SET(AppendLaunchKernelIndirect, succeed);
    SET(AppendLaunchMultipleKernelsIndirect, succeed);
    SET_SINCE(6, 28, succeed); // zeCommandListHostSynchronize
    return OK;
}

TABLE(Fence, fence) {
    SET(Create, make_after_2), SET(Destroy, release), SET(QueryStatus, fence_status);
    SET(HostSynchronize, succeed), SET(Reset, succeed);
    return OK;
}

TABLE(EventPool, event_pool) {
    SET(Create, make_after_4), SET(Destroy, release);
    return OK;
}

TABLE(Event, event) {
    SET(Create, make_after_2), SET(Destroy, release), SET(HostSignal, succeed);
    SET(HostSynchronize, succeed), SET(QueryStatus, succeed), SET(HostReset, succeed);
    return OK;
}

TABLE(Module, module) {
    SET(Create, make_after_3), SET(Destroy, release);
    return OK;
}

TABLE(Kernel, kernel) {
    SET(Create, make_after_2), SET(Destroy, release), SET(SetArgumentValue, succeed);
    SET(SetGroupSize, succeed), SET(GetName, kernel_name);
    return OK;
}

TABLE(Mem, mem) {
    SET(AllocHost, alloc_host), SET(AllocDevice, alloc_device), SET(AllocShared, alloc_shared);
    SET(Free, mem_free), SET(FreeExt, mem_free_ext), SET(GetAllocProperties, alloc_properties);
    SET(GetAddressRange, address_range);
    return OK;
}

// Old loaders refuse a driver that lacks any table, but take empty ones.
#define EMPTY(prefix, group) \
    ze_result_t prefix##_##group(void) __asm__(#prefix "Get" #group "ProcAddrTable"); \
    ze_result_t prefix##_##group(void) { return OK; }

EMPTY(ze, DeviceExp) EMPTY(ze, EventExp) EMPTY(ze, FabricEdgeExp) EMPTY(ze, FabricVertexExp)
EMPTY(ze, Image) EMPTY(ze, ImageExp) EMPTY(ze, KernelExp) EMPTY(ze, ModuleBuildLog)
EMPTY(ze, PhysicalMem) EMPTY(ze, Sampler) EMPTY(ze, VirtualMem)
EMPTY(zes, Device) EMPTY(zes, Diagnostics) EMPTY(zes, Driver) EMPTY(zes, Engine)
EMPTY(zes, FabricPort) EMPTY(zes, Fan) EMPTY(zes, Firmware) EMPTY(zes, Frequency) EMPTY(zes, Led)
EMPTY(zes, Memory) EMPTY(zes, PerformanceFactor) EMPTY(zes, Power) EMPTY(zes, Psu) EMPTY(zes, Ras)
EMPTY(zes, Scheduler) EMPTY(zes, Standby) EMPTY(zes, Temperature)
EMPTY(zet, CommandList) EMPTY(zet, Context) EMPTY(zet, Debug) EMPTY(zet, Device) EMPTY(zet, Kernel)
EMPTY(zet, Metric) EMPTY(zet, MetricGroup) EMPTY(zet, MetricGroupExp) EMPTY(zet, MetricQuery)
EMPTY(zet, MetricQueryPool) EMPTY(zet, MetricStreamer) EMPTY(zet, Module) EMPTY(zet, TracerExp)
