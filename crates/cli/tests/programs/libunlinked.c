/* Needs roctx, and was linked without it. */
#include "roctx.h"

int work(const char *name) { return roctxRangePushA(name), roctxRangePop(); }
