/* Plays both a program and CUDA's driver, over the stand-in for CUPTI. */
#include <cupti.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

uint64_t fake_begin(const void *, size_t);
void fake_end(uint64_t, uint64_t), fake_drop(size_t), fake_disable(void);
void fake_call(CUpti_CallbackDomain, CUpti_CallbackId, CUpti_CallbackData *);

#define GEMM "_Z4gemmIfLi64EEvPT_i"
#define RUNTIME(name, version) CUPTI_RUNTIME_TRACE_CBID_##name##_##version, #name
static uint32_t last_id;
static CUcontext context = (CUcontext)1;

/* A call of the runtime, around the driver's launch if that has an id of its own. */
static uint32_t call(CUpti_CallbackId id, const char *name, const char *kernel, uint32_t result, int is_wrapper) {
    CUpti_CallbackData outer = {CUPTI_API_ENTER, name, .functionReturnValue = &result, .symbolName = kernel, .context = context, .correlationId = ++last_id};
    CUpti_CallbackData inner = {CUPTI_API_ENTER, "cuLaunchKernel", .symbolName = kernel, .correlationId = last_id += is_wrapper};
    fake_call(CUPTI_CB_DOMAIN_RUNTIME_API, id, &outer);
    for (; inner.callbackSite <= CUPTI_API_EXIT; inner.callbackSite++)
        fake_call(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &inner);
    outer.callbackSite = CUPTI_API_EXIT;
    fake_call(CUPTI_CB_DOMAIN_RUNTIME_API, id, &outer);
    return last_id;
}

#define BEGIN(record, stream, id) \
    (record.deviceId = 1, record.streamId = stream, record.correlationId = id, fake_begin(&record, sizeof record))
#define RAN(record, stream, id) usleep(100), fake_end(BEGIN(record, stream, id), 50000)

static void kernel(const char *name, uint32_t stream, uint32_t id, uint32_t graph) {
    CUpti_ActivityKernel9 it = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .registersPerThread = 40, .name = name, .graphId = graph,
        .gridX = 8, .gridY = 4, .gridZ = 2, .blockX = 128, .blockY = 1, .blockZ = 3, .staticSharedMemory = 1000, .dynamicSharedMemory = 24};
    RAN(it, stream, id);
}

static uint64_t launch(const char *name) {
    CUpti_ActivityKernel9 record = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .name = name};
    return BEGIN(record, 7, call(RUNTIME(cudaLaunchKernel, v7000), name, 0, 0));
}

/* The host stays a kernel ahead of the device, so no buffer is ever complete. Returns `last`, running. */
static uint64_t under_load(int kernels, const char *last) {
    uint64_t running = launch("step");
    while (kernels--) {
        uint64_t next = launch(kernels ? "step" : last);
        fake_end(running, 100);
        running = next;
    }
    return running;
}

static void start_cuda(void) {
    const char *injection = getenv("CUDA_INJECTION64_PATH");
    if (injection && ((int (*)(void))dlsym(dlopen(injection, RTLD_LAZY), "InitializeInjection"))() != 1) exit(3);
}

static int own_launches, own_kernels;

static void own_callback(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *call) {
    own_launches += ((const CUpti_CallbackData *)call)->callbackSite == CUPTI_API_ENTER;
}
static void own_request(uint8_t **buffer, size_t *size, size_t *most) { *buffer = malloc(*size = 1 << 20), *most = 0; }
static void own_complete(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used) {
    own_kernels += used / sizeof(CUpti_ActivityKernel9);
}
static uint64_t own_clock(void) { return 1000; }

static void start_own_profiler(void) {
    CUpti_SubscriberHandle subscriber;
    if (cuptiSubscribe(&subscriber, own_callback, NULL)) exit(4);
    cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000);
    cuptiActivityRegisterTimestampCallback(own_clock);
    cuptiActivityRegisterCallbacks(own_request, own_complete);
    cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

/* Each of these is a whole program. */
static void plays(const char *story) {
    if (!strcmp(story, "profiler-first")) start_own_profiler();
    if (!strcmp(story, "worker") && fork()) exit(wait(NULL) < 0);
    start_cuda();
    uint64_t running = under_load(1000, "all_reduce");
    if (!strcmp(story, "hangs")) launch("queued"), puts("hanging"), fflush(stdout), pause();
    if (!strcmp(story, "slow")) usleep(600000);
    if (!strcmp(story, "profiler")) start_own_profiler();
    fake_end(running, 100);
    if (!strcmp(story, "unseen-profiler")) fake_disable();
    if (strstr(story, "profiler")) {
        fake_end(under_load(9, "step"), 100);
        usleep(300000);
        int early = own_kernels;
        cuptiActivityFlushAll(0);
        printf("%d launches, %d kernels, %d flushed for it\n", own_launches, own_kernels, early);
    }
    if (!strcmp(story, "no-context")) context = NULL, call(RUNTIME(cudaLaunchKernel, v7000), (char *)8, 201, 0);
    if (!strcmp(story, "drops")) fake_drop(3);
    if (!strcmp(story, "worker")) _exit(0);
    exit(0);
}

int main(int count, char **words) {
    if (count > 1) plays(words[1]);
    start_cuda();
    CUpti_ActivityMemcpy6 copy = {CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, .bytes = 1ull << 33};
    CUpti_ActivityMemset4 fill = {CUPTI_ACTIVITY_KIND_MEMSET, .bytes = 64};
    CUpti_ActivityMemcpyPtoP4 peer = {CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_MEMCPY_KIND_PTOP, .bytes = 32};
    uint32_t id = call(RUNTIME(cudaMemcpyAsync, v3020), NULL, 0, 0);
    RAN(copy, 7, id);
    id = call(RUNTIME(cudaMemsetAsync, v3020), NULL, 0, 0);
    RAN(fill, 7, id);
    id = call(RUNTIME(cudaMemcpyPeerAsync, v4000), NULL, 0, 0);
    RAN(peer, 7, id);
    for (int is_wrapper = 0; is_wrapper < 2; is_wrapper++)
        kernel(GEMM, 7 + is_wrapper, call(RUNTIME(cudaLaunchKernel, v7000), GEMM, 0, is_wrapper), 0);

    call(RUNTIME(cudaStreamBeginCapture, v10000), NULL, 0, 0);
    call(RUNTIME(cudaLaunchKernel, v7000), "node", 0, 0);
    call(RUNTIME(cudaStreamEndCapture, v10000), NULL, 0, 0);
    id = call(RUNTIME(cudaGraphLaunch, v10000), NULL, 0, 0);
    for (int node = 0; node < 2; node++) kernel("node", 7, id, 5);
    if (fork() == 0) exit(0);
    wait(NULL);
    call(RUNTIME(cudaLibraryLoadData, v12060), NULL, 0, 0);
}
