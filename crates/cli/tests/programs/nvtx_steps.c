/* Plain ranges, for profilers that would crash on the nulls of nvtx_client.c. */
#include <nvtx3/nvToolsExt.h>

int main(void) {
    for (int step = 0; step < 50; step++) {
        nvtxRangePushA("step");
        nvtxRangePushA("layer");
        nvtxRangePop();
        nvtxRangePop();
    }
    return 0;
}
