/* Every kind of NVTX call that is collected, through NVIDIA's header. */
#define _GNU_SOURCE
#include <assert.h>
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

static nvtxEventAttributes_t named(const char *name) {
    nvtxEventAttributes_t event = {.version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE};
    event.messageType = NVTX_MESSAGE_TYPE_ASCII;
    event.message.ascii = name;
    return event;
}

#define MARK_PAYLOAD(type, field, value)            \
    event = named("payload");                       \
    event.payloadType = NVTX_PAYLOAD_TYPE_##type;   \
    event.payload.ullValue = -1;                    \
    event.payload.field = value;                    \
    nvtxMarkEx(&event)

int main(void) {
    assert(nvtxRangePop() < 0);
    assert(nvtxRangePushA("narrow") == 0);
    nvtxNameOsThreadA(gettid(), "driver");
    assert(nvtxRangePushW(L"wide \u00e9\U0001F680") == 1);
    assert(nvtxRangePop() == 1);

    /* Each domain has its own stack, so this range outlives the one that it began in. */
    nvtxDomainHandle_t domain = nvtxDomainCreateW(L"solver");
    assert(domain == nvtxDomainCreateA("solver"));
    nvtxDomainNameCategoryA(domain, 700, "io");
    nvtxEventAttributes_t event = named(NULL);
    event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    event.message.registered = nvtxDomainRegisterStringW(domain, L"registered");
    event.category = 700;
    event.colorType = NVTX_COLOR_ARGB;
    event.color = 0xff00ff00;
    assert(nvtxDomainRangePushEx(domain, &event) == 0);
    assert(nvtxRangePop() == 0);
    assert(nvtxDomainRangePop(domain) == 0);

    event = named("started in a domain");
    event.category = 8;
    nvtxRangeId_t first = nvtxDomainRangeStartEx(domain, &event), second = nvtxRangeStartW(L"started");
    nvtxDomainRangeEnd(domain, first);
    nvtxRangeEnd(second);
    nvtxRangeEnd(second);
    nvtxRangeEnd(second + 1);
    nvtxDomainDestroy(domain);

    MARK_PAYLOAD(UNSIGNED_INT64, ullValue, 1ULL << 40);
    MARK_PAYLOAD(INT64, llValue, -2);
    MARK_PAYLOAD(DOUBLE, dValue, 0.5);
    MARK_PAYLOAD(UNSIGNED_INT32, uiValue, 4000000000);
    MARK_PAYLOAD(INT32, iValue, -5);
    MARK_PAYLOAD(FLOAT, fValue, 0.25);

    event = named(NULL);
    nvtxMarkEx(&event);
    nvtxMarkEx(NULL);
    nvtxMarkA(NULL);
    nvtxMarkW(NULL);
    nvtxMarkW((wchar_t[]){'x', 0xd800, -1, 0});
    return 0;
}
