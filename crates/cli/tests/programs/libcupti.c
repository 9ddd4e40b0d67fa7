/* Stands in for CUPTI's connection to a GPU. The structures are those of NVIDIA's headers, and the real
   library, which REAL_CUPTI names, gives the names of callbacks and steps through the buffers. */
#include <cupti.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static CUpti_CallbackFunc callback;
static CUpti_TimestampCallbackFunc now;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static char watched[3][2000], enabled[100];
static uint8_t *buffer;
static size_t size, used, dropped;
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
    if (getenv("TAKEN")) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    return callback = function, CUPTI_SUCCESS;
}
CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) { return callback = NULL, CUPTI_SUCCESS; }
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
CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count) {
    return *count = dropped, dropped = 0, CUPTI_SUCCESS;
}
CUptiResult cuptiActivityFlushAll(uint32_t flag) {
    pthread_mutex_lock(&lock);
    if (buffer) complete(NULL, 0, buffer, size, used);
    buffer = NULL, used = 0;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

/* The rest is what the stand-in for the driver calls. */
uint64_t fake_time(void) { return now ? now() : 0; }
void fake_drop(size_t count) { dropped = count; }

void fake_call(CUpti_CallbackDomain domain, CUpti_CallbackId id, CUpti_CallbackData *data) {
    if (callback && watched[domain][id]) callback(NULL, domain, id, data);
}

void fake_record(const void *record, size_t length) {
    size_t most;
    if (!enabled[((const CUpti_Activity *)record)->kind]) return;
    pthread_mutex_lock(&lock);
    if (!buffer) request(&buffer, &size, &most);
    memcpy(buffer + used, record, length);
    used += length;
    pthread_mutex_unlock(&lock);
}
