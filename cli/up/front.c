#include "cli/up/front.h"

#include <stdbool.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/shared/programs.h"
#include "common/daemon/exit.h"

sigset_t front_signals(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGQUIT);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGCHLD);
    return signals;
}

static int count_terminals(void) { return isatty(STDOUT_FILENO) + isatty(STDERR_FILENO); }

static int relay_until_exit(pid_t keeper, const sigset_t *signals, int terminals) {
    int status = 0;
    while (waitpid(keeper, &status, WNOHANG) == 0) {
        int number = sigwaitinfo(signals, NULL);
        bool is_window_closed = number == SIGHUP && count_terminals() < terminals; /* Not a wish to reload. */
        if (number > 0 && number != SIGCHLD) kill(keeper, is_window_closed ? SIGTERM : number);
    }
    if (WIFEXITED(status)) return WEXITSTATUS(status);
    fprintf(stderr, "muster up: its keeper process %s\n", program_describe_exit(status).text);
    return EXIT_FAILED;
}

int front_run(int (*keeper)(int argc, char **argv), int argc, char **argv) {
    sigset_t signals = front_signals();
    sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGCHLD, SIG_DFL); /* If it came ignored, children's exits could not be seen. */
    int terminals = count_terminals();
    pid_t front = getpid(), child = fork();
    if (child > 0) return relay_until_exit(child, &signals, terminals);
    if (child < 0) {
        perror("muster up: cannot fork");
        return EXIT_FAILED;
    }
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    return getppid() == front ? keeper(argc, argv) : EXIT_FAILED;
}
