/* Lets a program set no handler, so that `ulimit -f` kills it in the middle of a write. */
#include <signal.h>

void (*signal(int number, void (*handler)(int)))(int) { return SIG_DFL; }
