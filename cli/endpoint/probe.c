#include "cli/endpoint/probe.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/shared/programs.h"
#include "common/base/alloc.h"

enum { MAX_REPORT_BYTES = 64 * 1024 };

static bool run_worker(FILE *input, FILE *output, struct error *err) {
    char *worker = program_find_own("muster-worker", err);
    if (!worker) return false;
    const char *const argv[] = {worker, "--probe", NULL};
    pid_t child = program_start(&(struct launch){argv, fileno(input), fileno(output), STDERR_FILENO, SIGKILL}, err);
    free(worker);
    int status = 0;
    if (child < 0) return false;
    if (waitpid(child, &status, 0) < 0)
        return error_set(err, ERROR_SYSTEM, "cannot wait for muster-worker: %s", strerror(errno));
    return status == 0 || error_set(err, ERROR_SYSTEM, "muster-worker %s", program_describe_exit(status).text);
}

/* Files rather than pipes, so that neither side can block the other. */
bool probe_by_worker(const struct config *config, struct span task, struct buffer *report, struct error *err) {
    FILE *input = tmpfile(), *output = tmpfile();
    bool good = input && output &&
                fprintf(input, "{\"config\":%.*s,\"task\":%.*s}", SPAN_ARGS(config->text), SPAN_ARGS(task)) > 0 &&
                fflush(input) == 0 && lseek(fileno(input), 0, SEEK_SET) == 0;
    if (!good) error_set(err, ERROR_SYSTEM, "cannot write a temporary file: %s", strerror(errno));
    good = good && run_worker(input, output, err);
    if (good) {
        ssize_t length = pread(fileno(output), buffer_reserve(report, MAX_REPORT_BYTES), MAX_REPORT_BYTES, 0);
        buffer_advance(report, length > 0 ? (size_t)length : 0);
        good = length > 0 || error_set(err, ERROR_SYSTEM, "muster-worker gave no report");
    }
    if (input) fclose(input);
    if (output) fclose(output);
    return good;
}
