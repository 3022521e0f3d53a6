/* front.h: splits `muster up` in two, so that even kill -9 ends the fleet in good order.
 * The front is the process that the user sees. It only passes signals on to the keeper, which has a session of its
 * own, does the work, and gets SIGTERM when the front dies. */
#pragma once

#include <signal.h>

/* SIGINT, SIGTERM, SIGQUIT, SIGHUP and SIGCHLD: both processes keep them blocked, and read them instead. */
sigset_t front_signals(void);

/* Runs `keeper` in the second process, and returns its exit status in both. Call before any thread starts. */
int front_run(int (*keeper)(int argc, char **argv), int argc, char **argv);
