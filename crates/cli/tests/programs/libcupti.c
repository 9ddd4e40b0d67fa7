/* Stands in for CUPTI's connection to a GPU. The structures are those of NVIDIA's headers, and the real
   library, which REAL_CUPTI names, gives the names of callbacks and steps through the buffers. */
#include <cupti.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* As in CUPTI, a record enters a buffer when its work is launched and gets its times when that ends, and
   only a forced flush gives up a buffer that has one without. */
typedef struct { uint8_t *bytes; size_t size, used, running; } Buffer;

static CUpti_CallbackFunc callback;
static CUpti_TimestampCallbackFunc now;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static char watched[3][2000], enabled[100];
static Buffer buffers[1000];
static size_t count, dropped;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

#define REAL(name) ((__typeof__(&name))dlsym(dlopen(getenv("REAL_CUPTI"), RTLD_LAZY | RTLD_DEEPBIND), #name))

CUptiResult cuptiGetResultString(CUptiResult result, const char **text) { return REAL(cuptiGetResultString)(result, text); }
CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name) {
    return REAL(cuptiGetCallbackName)(domain, id, name);
}
CUptiResult cuptiActivityGetNextRecord(uint8_t *bytes, size_t length, CUpti_Activity **record) {
    return REAL(cuptiActivityGetNextRecord)(bytes, length, record);
}
CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc function, void *data) {
    if (getenv("TAKEN") || callback) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    return callback = function, CUPTI_SUCCESS;
}
CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) {
    return memset(watched, 0, sizeof watched), callback = NULL, CUPTI_SUCCESS;
}
CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    return watched[domain][id] = on, CUPTI_SUCCESS;
}
CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) { return now = clock, CUPTI_SUCCESS; }
CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc ask, CUpti_BuffersCallbackCompleteFunc give) {
    return request = ask, complete = give, CUPTI_SUCCESS;
}
CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    if (!now || !request || kind == CUPTI_ACTIVITY_KIND_KERNEL) abort();
    return enabled[kind] = 1, CUPTI_SUCCESS;
}
CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) { return enabled[kind] = 0, CUPTI_SUCCESS; }
CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *number) {
    return *number = dropped, dropped = 0, CUPTI_SUCCESS;
}
CUptiResult cuptiActivityFlushAll(uint32_t flag) {
    pthread_mutex_lock(&lock);
    for (Buffer *buffer = buffers; buffer < buffers + count; buffer++) {
        if (!buffer->bytes || (buffer->running && flag != CUPTI_ACTIVITY_FLAG_FLUSH_FORCED)) continue;
        complete(NULL, 0, buffer->bytes, buffer->size, buffer->used);
        buffer->bytes = NULL;
    }
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

/* The rest is what the stand-in for the driver calls. */
void fake_drop(size_t number) { dropped = number; }
/* What a profiler with its own, statically linked entry to CUPTI can do unseen. */
void fake_disable(void) { memset(enabled, 0, sizeof enabled); }

void fake_call(CUpti_CallbackDomain domain, CUpti_CallbackId id, CUpti_CallbackData *data) {
    if (callback && watched[domain][id]) callback(NULL, domain, id, data);
}

/* Returns what `fake_end` takes, or 0 if the kind is off. */
uint64_t fake_begin(const void *record, size_t length) {
    size_t most;
    if (!enabled[((const CUpti_Activity *)record)->kind]) return 0;
    pthread_mutex_lock(&lock);
    if (!count || !buffers[count - 1].bytes || buffers[count - 1].used + length > buffers[count - 1].size) {
        request(&buffers[count].bytes, &buffers[count].size, &most);
        memset(buffers[count].bytes, 0, buffers[count].size);
        count++;
    }
    Buffer *buffer = &buffers[count - 1];
    uint64_t place = (uint64_t)count << 32 | buffer->used;
    memcpy(buffer->bytes + buffer->used, record, length);
    buffer->used += length, buffer->running++;
    pthread_mutex_unlock(&lock);
    return place;
}

/* Every kind has its times where a kernel does. */
void fake_end(uint64_t place, uint64_t nanos) {
    if (!place) return;
    pthread_mutex_lock(&lock);
    Buffer *buffer = &buffers[(place >> 32) - 1];
    if (buffer->bytes) {
        CUpti_ActivityKernel9 *record = (void *)(buffer->bytes + (uint32_t)place);
        record->end = now(), record->start = record->end - nanos, buffer->running--;
    }
    pthread_mutex_unlock(&lock);
}
