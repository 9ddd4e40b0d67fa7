#include <stdint.h>

typedef struct { char data[11024]; } handle_t;

int hipsparseLtInit(void *handle);
int hipsparseLtGetGitRevision(handle_t handle, char *revision);
int hipsparseLtStructuredDescriptorInit(void *handle, void *matrix, int64_t rows, int64_t cols, int64_t ld,
                                        int alignment, int type, int order, int sparsity);
int hipsparseLtMatmul(void *handle, void *plan, long alpha, long a, long b, long beta, long c, long d,
                      long workspace, long streams, int stream_count);
