/* Uses NVTX's payload extension as NCCL does: a plain push, and a pop with a structure. */
#include <nvtx3/nvToolsExtPayload.h>
#include <stddef.h>

typedef struct { int8_t op; size_t bytes; float scale; const char *text; } Parameters;

int main(void) {
    nvtxDomainHandle_t domain = nvtxDomainCreateA("NCCL");
    nvtxPayloadSchemaEntry_t entries[] = {
        {0, NVTX_PAYLOAD_ENTRY_TYPE_INT8, "op"},
        {0, NVTX_PAYLOAD_ENTRY_TYPE_SIZE, "bytes"},
        {0, NVTX_PAYLOAD_ENTRY_TYPE_FLOAT, "scale", NULL, 0, offsetof(Parameters, scale)},
        {NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE, NVTX_PAYLOAD_ENTRY_TYPE_CSTRING, "text"},
    };
    nvtxPayloadSchemaAttr_t schema = {
        .fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE | NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES |
                     NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES,
        .type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC, .entries = entries, .numEntries = 4,
    };
    Parameters parameters = {-2, 4096, 0.5f, "named by its payload"};
    nvtxPayloadData_t data = {nvtxPayloadSchemaRegister(domain, &schema), sizeof parameters, &parameters};
    nvtxEventAttributes_t event = {NVTX_VERSION, sizeof event, .messageType = NVTX_MESSAGE_TYPE_ASCII};
    event.message.ascii = "ncclAllReduce";
    for (int round = 0; round < 2; round++) {
        nvtxDomainRangePushEx(domain, &event);
        nvtxRangePopPayload(domain, &data, 1);
    }
    nvtxRangePushPayload(domain, &data, 1);
    nvtxDomainRangePop(domain);
    nvtxRangeEndPayload(domain, nvtxRangeStartPayload(domain, &data, 1), NULL, 0);
}
