/* A program that is linked to roctx. Its first argument says what it does. */
#include "roctx.h"
#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

char marks_at_unload;

static void *worker(void *id) {
    roctxRangeStop(*(uint64_t *)id);
    assert(roctxRangePop() == -1);
    assert(roctxRangePushA("never popped") == 0);
    return NULL;
}

static void pop(void) { roctxRangePop(); }

static void nest(void) {
    assert(roctxRangePushA("outer") == 0);
    assert(roctxRangePushA("inner") == 1);
    roctxMarkA("here");
    assert(roctxRangePop() == 1);
    uint64_t id = roctxRangeStartA("request");
    pthread_t thread;
    pthread_create(&thread, NULL, worker, &id);
    pthread_join(thread, NULL);
    atexit(pop);
    marks_at_unload = 1;
}

static void misuse(void) {
    errno = ENOSPC;
    assert(roctxRangePop() == -1);
    roctxRangeStop(12345);
    roctxMarkA(NULL);
    roctxRangeStop(roctxRangeStartA(NULL));
    roctxRangePushA("bad \xff\xfe \"bytes\"\n");
    roctxRangePop();
    assert(errno == ENOSPC);
}

static void *churn(void *unused) {
    for (;;) roctxRangeStop(0);
    return unused;
}

/* Another thread is in the collector's lock as often as it can be. */
static void forks(void) {
    roctxRangePushA("parent");
    pthread_t thread;
    pthread_create(&thread, NULL, churn, NULL);
    for (int child = 0; child < 20; child++) {
        if (fork() == 0) {
            alarm(60);
            roctxRangePop();
            roctxRangeStop(roctxRangeStartA("child"));
            exit(0);
        }
        int status;
        assert(wait(&status) > 0 && status == 0);
    }
    roctxRangePop();
}

int main(int argc, char **argv) {
    const char *job = argv[1];
    if (!strcmp(job, "nest")) nest();
    if (!strcmp(job, "misuse")) misuse();
    if (!strcmp(job, "fork")) forks();
    if (!strcmp(job, "names")) {
        for (int at = 2; at < argc; at++) roctxRangePushA(argv[at]), roctxRangePop();
    }
    if (!strcmp(job, "many")) {
        for (int at = 0; at < 50000; at++) roctxRangePushA("one of many"), roctxRangePop();
    }
    if (!strcmp(job, "_exit")) {
        roctxMarkA("leaving");
        _exit(5);
    }
    if (!strcmp(job, "die")) {
        roctxRangePushA("last call");
        /* This child shares our memory, but its exit is not ours. */
        if (vfork() == 0) _exit(0);
        raise(atoi(argv[2]));
    }
    if (!strcmp(job, "wait")) {
        roctxRangePushA("waiting");
        getchar();
        roctxRangePop();
    }
    return 0;
}
