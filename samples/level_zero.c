// A Level Zero program that knows nothing of debugcaps. Its argument names what it does.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <level_zero/ze_api.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define CHECK(call) \
    do { \
        ze_result_t result = (call); \
        if (result) fprintf(stderr, "%s gave %#x\n", #call, result), exit(1); \
    } while (0)

static ze_driver_handle_t driver;
static ze_device_handle_t device;
static ze_context_handle_t context;
static ze_command_list_handle_t list;
static const ze_command_queue_desc_t queue_desc = {
    .stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC, .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
static const ze_device_mem_alloc_desc_t device_desc = {ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
static const ze_host_mem_alloc_desc_t host_desc = {ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};

// A roctx range, if that library is in the process.
static void push(const char *name) {
    int (*function)(const char *) = dlsym(RTLD_DEFAULT, "roctxRangePushA");
    if (function) function(name);
}

static void pop(void) {
    int (*function)(void) = dlsym(RTLD_DEFAULT, "roctxRangePop");
    if (function) function();
}

static void *on_device(size_t size) {
    void *memory;
    CHECK(zeMemAllocDevice(context, &device_desc, size, 64, device, &memory));
    return memory;
}

static ze_event_pool_handle_t new_pool(void) {
    ze_event_pool_desc_t desc = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, NULL,
                                 ZE_EVENT_POOL_FLAG_HOST_VISIBLE | ZE_EVENT_POOL_FLAG_IPC | 0x100, 2};
    ze_event_pool_handle_t pool;
    CHECK(zeEventPoolCreate(context, &desc, 1, &device, &pool));
    return pool;
}

static ze_event_handle_t new_event(ze_event_pool_handle_t pool) {
    ze_event_handle_t event;
    CHECK(zeEventCreate(pool, &(ze_event_desc_t){ZE_STRUCTURE_TYPE_EVENT_DESC}, &event));
    return event;
}

static void copy(void) {
    char *host, *memory = on_device(4096);
    CHECK(zeMemAllocHost(context, &host_desc, 256, 64, (void **)&host));
    CHECK(zeCommandListAppendMemoryCopy(list, memory, "there and back", 15, NULL, 0, NULL));
    CHECK(zeCommandListAppendMemoryCopy(list, host, memory, 15, NULL, 0, NULL));
    puts(host);
    CHECK(zeMemFree(context, host));
    CHECK(zeMemFree(context, memory));
}

static void leak(void) {
    copy();
    push("load model");
    push("weights");
    printf("%p\n", on_device(1 << 20));
    pop();
    new_pool();
    pop();
}

static void leak_and_die(void) {
    leak();
    raise(SIGKILL);
}

static void double_free(void) {
    void *memory = on_device(512);
    push("first owner");
    CHECK(zeMemFree(context, memory));
    pop();
    push("second owner");
    zeMemFree(context, memory);
    pop();
}

// An event from a driver's extension, which gets the address of an ordinary one.
static void extension_events(void) {
    ze_result_t (*create)(void *, void *, void *, ze_event_handle_t *);
    CHECK(zeDriverGetExtensionFunctionAddress(driver, "zexCounterBasedEventCreate2", (void **)&create));
    ze_event_pool_handle_t pool = new_pool();
    ze_event_handle_t ordinary = new_event(pool), unseen;
    CHECK(zeEventDestroy(ordinary));
    CHECK(create(context, device, NULL, &unseen));
    CHECK(zeEventDestroy(unseen));
    puts(unseen == ordinary ? "reused" : "fresh");
    CHECK(zeEventPoolDestroy(pool));
}

static void arguments(void) {
    // As the device's memory is to the host.
    void *unreadable = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ze_device_properties_t properties = {ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};
    CHECK(zeDeviceGetProperties(device, &properties));

    ze_base_desc_t unknown = {0x7777, unreadable};
    ze_relaxed_allocation_limits_exp_desc_t relaxed = {
        ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC, &unknown,
        ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE};
    ze_device_mem_alloc_desc_t chained = {ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC, &relaxed};
    zeMemAllocDevice(context, &chained, 1ull << 40, 64, device, unreadable);

    ze_module_desc_t module_desc = {ZE_STRUCTURE_TYPE_MODULE_DESC, NULL, ZE_MODULE_FORMAT_NATIVE,
                                    16, unreadable, "-D\"x\"\n\x1b[2J\xff"};
    ze_module_handle_t module;
    ze_kernel_handle_t kernel;
    CHECK(zeModuleCreate(context, device, &module_desc, &module, NULL));
    CHECK(zeKernelCreate(module, &(ze_kernel_desc_t){ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = "saxpy"}, &kernel));
    char name[] = "...!";
    CHECK(zeKernelGetName(kernel, &(size_t){3}, name));
    CHECK(zeKernelSetArgumentValue(kernel, 0, 4, &(uint32_t){42}));

    ze_event_pool_handle_t pool = new_pool();
    ze_event_handle_t event = new_event(pool), many[20];
    for (int i = 0; i < 20; i++) many[i] = event;
    CHECK(zeCommandListAppendLaunchKernel(list, kernel, &(ze_group_count_t){8, 4, 1}, NULL, 20, many));
    CHECK(zeCommandListAppendLaunchKernelIndirect(list, kernel, unreadable, NULL, 0, unreadable));
    CHECK(zeCommandListAppendLaunchMultipleKernelsIndirect(list, 1, &kernel, unreadable, unreadable, NULL, 0, NULL));
    CHECK(zeCommandListAppendWriteGlobalTimestamp(list, unreadable, NULL, 0, NULL));

    ze_command_queue_handle_t queue;
    ze_fence_handle_t fence;
    CHECK(zeCommandQueueCreate(context, device, &queue_desc, &queue));
    CHECK(zeFenceCreate(queue, &(ze_fence_desc_t){ZE_STRUCTURE_TYPE_FENCE_DESC}, &fence));
    zeFenceQueryStatus(fence);
    CHECK(zeCommandQueueSynchronize(queue, UINT64_MAX));

    // Newer than the headers.
    ze_result_t (*synchronize)(void *, uint64_t) = dlsym(RTLD_DEFAULT, "zeCommandListHostSynchronize");
    if (synchronize) CHECK(synchronize(list, 0));
}

static void bad_descriptor(void) {
    void *memory;
    zeMemAllocHost(context, (void *)8, 64, 64, &memory);
}

static void *churn(void *rounds) {
    for (size_t round = 0; round < (size_t)rounds; round++) CHECK(zeMemFree(context, on_device(64)));
    return NULL;
}

static void threads(void) {
    pthread_t workers[4];
    for (int i = 0; i < 4; i++) pthread_create(&workers[i], NULL, churn, (void *)500);
    for (int i = 0; i < 4; i++) pthread_join(workers[i], NULL);
}

static void long_run(void) {
    churn((void *)20000);
    on_device(128);
}

int main(int count, char **words) {
    static const struct { const char *name; void (*run)(void); } jobs[] = {
        {"copy", copy}, {"leak", leak}, {"leak-and-die", leak_and_die}, {"double-free", double_free},
        {"extension-events", extension_events}, {"arguments", arguments}, {"threads", threads},
        {"bad-descriptor", bad_descriptor}, {"long-run", long_run},
    };
    if (getenv("CLIENT_SETS_A_VARIABLE")) setenv("TEST_DRIVER_REFUSES_INIT", "1", 1);
    setvbuf(stdout, NULL, _IONBF, 0);
    CHECK(zeInit(ZE_INIT_FLAG_GPU_ONLY));
    ze_driver_handle_t drivers[4];
    CHECK(zeDriverGet(&(uint32_t){4}, drivers));
    driver = drivers[0];
    CHECK(zeDeviceGet(driver, &(uint32_t){1}, &device));
    CHECK(zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context));
    CHECK(zeCommandListCreateImmediate(context, device, &queue_desc, &list));
    size_t job = 0;
    while (count != 2 || strcmp(words[1], jobs[job].name))
        if (count != 2 || ++job == sizeof jobs / sizeof *jobs) return 2;
    jobs[job].run();
    CHECK(zeCommandListDestroy(list));
    CHECK(zeContextDestroy(context));
}
