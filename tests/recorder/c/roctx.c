/* A stand-in for AMD's marker library that prints its calls, each after TAG. Like Nsight Systems,
   it returns -1 from push and pop. */
#include <stdint.h>
#include <stdio.h>

void roctxMarkA(const char *message) { printf(TAG " mark %s\n", message); }
int roctxRangePushA(const char *message) { printf(TAG " push %s\n", message); return -1; }
int roctxRangePop(void) { printf(TAG " pop\n"); return -1; }
uint64_t roctxRangeStartA(const char *message) { printf(TAG " start %s\n", message); return 41; }
void roctxRangeStop(uint64_t id) { printf(TAG " stop %d\n", (int)id); }
