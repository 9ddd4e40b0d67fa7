/* Stands in for AMD's library, and checks that its arguments arrive. */
#include "hipsparselt.h"
#include <assert.h>

int roctxRangePushA(const char *message) __attribute__((weak));
int roctxRangePop(void) __attribute__((weak));

/* As in a build with markers. */
int hipsparseLtInit(void *handle) {
    if (roctxRangePushA) {
        roctxRangePushA("hipsparseLtInit");
        roctxRangePushA("loadCodeObjectFile: kernels.co");
        roctxRangePop();
        roctxRangePop();
    }
    return handle ? STATUS : 3;
}

int hipsparseLtGetGitRevision(handle_t handle, char *revision) {
    *revision = handle.data[sizeof handle.data - 1];
    return 0;
}

int hipsparseLtStructuredDescriptorInit(void *handle, void *matrix, int64_t rows, int64_t cols, int64_t ld,
                                        int alignment, int type, int order, int sparsity) {
    assert(rows == 1L << 40 && cols == 64 && ld == 65 && alignment == 16);
    assert(type == -2 && order == 1 && sparsity == 5);
    return 10;
}

int hipsparseLtMatmul(void *handle, void *plan, long alpha, long a, long b, long beta, long c, long d,
                      long workspace, long streams, int stream_count) {
    assert(alpha == 3 && a == 4 && b == 5 && beta == 6 && c == 7 && d == 8);
    assert(workspace == 9 && streams == 10 && stream_count == 11);
    return 0;
}
