/* What programs do that a library inside them must put up with. `hard_host CASE [ARGUMENT]` ends
   with 0 when nothing disturbs it. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (fputs(#condition " failed\n", stderr), _exit(1)))

static void (*mark)(const char *);
static int (*push)(const char *), (*pop)(void);
static const char *argument = "";

static void marks(const char *name, int count) {
    while (count--) mark(name);
}

static void on_a_thread(void *(*work)(void *)) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
}

static pid_t raw_fork(void) { return syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0); }

/* Forks in the way that the argument names, inside a range that both processes end. */
static void *forks(void *unused) {
    push("parent's");
    pid_t child = (!strcmp(argument, "_Fork") ? _Fork : !strcmp(argument, "raw") ? raw_fork : fork)();
    pop();
    if (child == 0) {
        marks("child's", 3000);
        exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    return unused;
}

static void in_prepare(void) { mark("prepare"); }
static void in_parent(void) { mark("parent"); }
static void in_child(void) { mark("child"); }
static void add_handlers(void) { pthread_atfork(in_prepare, in_parent, in_child); }

/* This runs before any library's constructor, so its handlers are the first. */
static void before_libraries(int count, char **words, char **variables) {
    if (count > 1 && !strcmp(words[1], "early_handlers")) add_handlers();
}
__attribute__((section(".preinit_array"), used)) static void (*hook)(int, char **, char **) = before_libraries;

static void early_handlers(void) { on_a_thread(forks); }

static void late_handlers(void) {
    mark("first");
    add_handlers();
    on_a_thread(forks);
}

static void first_marker_in_a_handler(void) {
    add_handlers();
    if (fork() == 0) exit(0);
    int status;
    CHECK(wait(&status) > 0 && status == 0);
}

static void plain_fork(void) { forks(NULL); }

static atomic_int has_marked;

/* Enough to start the journal and to grow it, with a cancellation pending all along. */
static void *is_cancelled(void *unused) {
    pthread_cancel(pthread_self());
    marks("pending", 100000);
    has_marked = 1;
    pthread_testcancel();
    has_marked = 2;
    return unused;
}

static void cancels(void) {
    on_a_thread(is_cancelled);
    CHECK(has_marked == 1);
}

static void keeps_its_state(void) {
    sigset_t before, after;
    sigemptyset(&before);
    sigaddset(&before, SIGUSR1);
    sigprocmask(SIG_SETMASK, &before, NULL);
    CHECK(!dlopen("libabsent.so", RTLD_NOW));
    errno = EDOM;
    marks("step", 100000);
    CHECK(errno == EDOM);
    const char *error = dlerror();
    CHECK(error && strstr(error, "libabsent.so"));
    sigprocmask(SIG_SETMASK, NULL, &after);
    for (int number = 1; number < NSIG; number++) CHECK(sigismember(&after, number) == (number == SIGUSR1));
}

static void clears_variables(void) {
    clearenv();
    mark("after");
}

static void leaves(void) {
    mark("before");
    if (!strcmp(argument, "exec")) execl("/bin/true", "true", NULL);
    if (!strcmp(argument, "exec-bare")) execle("/bin/true", "true", NULL, (char *[]){NULL});
    if (!strcmp(argument, "quick_exit")) quick_exit(0);
    if (!strcmp(argument, "_Exit")) _Exit(0);
    if (!strcmp(argument, "system-call")) syscall(SYS_exit_group, 0);
    _exit(0);
}

/* Ends a worker with a signal, as a pool does: an idle one, or one that is `busy`. */
static void dismisses(void) {
    int ready[2];
    CHECK(pipe(ready) == 0);
    mark("pool");
    pid_t worker = fork();
    if (worker == 0) {
        push("load");
        if (strcmp(argument, "busy")) pop();
        close(ready[1]);
        pause();
    }
    close(ready[1]);
    CHECK(read(ready[0], &(char){0}, 1) == 0);
    kill(worker, SIGTERM);
    wait(NULL);
}

static void hangs(void) {
    push("stuck");
    puts("hanging");
    fflush(stdout);
    pause();
}

/* Takes most of an address space that is smaller than twice the default journal. */
static void is_confined(void) {
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){120 << 20, 120 << 20}) == 0);
    mark("confined");
    CHECK(malloc(60 << 20));
}

static void counts(void) { marks("step", atoi(argument)); }

static volatile sig_atomic_t received[3];

static void count_signal(int signal) { received[signal - SIGRTMIN]++; }

/* Says how often the first two real-time signals came before the third. */
static void counts_signals(void) {
    for (int index = 0; index < 3; index++) signal(SIGRTMIN + index, count_signal);
    puts("counting");
    fflush(stdout);
    while (!received[2]) usleep(1000);
    printf("%d %d\n", received[0], received[1]);
}

static void tick(int signal) {
    received[0]++;
    push("tick"), pop();
}

/* Marks ranges under a timer whose handler does too, says how many that made, and is killed. */
static void is_interrupted(void) {
    signal(SIGALRM, tick);
    push("warm"), pop();
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    for (int turn = 0; turn < 20000; turn++) push("work"), pop();
    signal(SIGALRM, SIG_IGN);
    dprintf(1, "%d", received[0]);
    raise(SIGKILL);
}

int main(int count, char **words) {
    void *roctx = dlopen("libroctx64.so", RTLD_NOW);
    CHECK(roctx && count > 1);
    mark = dlsym(roctx, "roctxMarkA");
    push = dlsym(roctx, "roctxRangePushA");
    pop = dlsym(roctx, "roctxRangePop");
    if (count > 2) argument = words[2];
    alarm(60);
#define CASE(name) if (!strcmp(words[1], #name)) return name(), 0;
    CASE(early_handlers) CASE(late_handlers) CASE(first_marker_in_a_handler) CASE(plain_fork)
    CASE(cancels) CASE(keeps_its_state) CASE(clears_variables)
    CASE(leaves) CASE(dismisses) CASE(hangs) CASE(is_confined) CASE(counts)
    CASE(counts_signals) CASE(is_interrupted)
    return 2;
}
