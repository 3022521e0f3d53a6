#include "common/redis/command.h"

enum { FRAME_BYTES = sizeof "$18446744073709551615\r\n\r\n", SHA_LENGTH = 40 };

/* Writes backwards from `end`, and returns where the digits start. */
static char *put_digits(char *end, uint64_t value) {
    do *--end = (char)('0' + value % 10);
    while (value /= 10);
    return end;
}

static char *put(char *to, struct span bytes) { return bytes.length ? mempcpy(to, bytes.data, bytes.length) : to; }

void command_add_joined(struct redis_command *command, const struct span *parts, size_t count) {
    size_t length = 0;
    for (size_t i = 0; i < count; i++) length += parts[i].length;
    char digits[FRAME_BYTES];
    char *digits_end = digits + sizeof digits;
    char *first_digit = put_digits(digits_end, length);

    char *start = buffer_reserve(&command->arguments, length + FRAME_BYTES);
    char *end = put(start, SPAN("$"));
    end = put(end, (struct span){first_digit, (size_t)(digits_end - first_digit)});
    end = put(end, SPAN("\r\n"));
    for (size_t i = 0; i < count; i++) end = put(end, parts[i]);
    end = put(end, SPAN("\r\n"));
    buffer_advance(&command->arguments, (size_t)(end - start));
    command->count++;
}

void command_add(struct redis_command *command, struct span argument) { command_add_joined(command, &argument, 1); }

void command_add_text(struct redis_command *command, const char *argument) { command_add(command, span_of(argument)); }

void command_add_integer(struct redis_command *command, int64_t argument) {
    char text[FRAME_BYTES];
    char *end = text + sizeof text;
    char *start = put_digits(end, argument < 0 ? -(uint64_t)argument : (uint64_t)argument);
    if (argument < 0) *--start = '-';
    command_add(command, (struct span){start, (size_t)(end - start)});
}

void command_free(struct redis_command *command) {
    buffer_free(&command->arguments);
    *command = (struct redis_command){0};
}

struct redis_command command_of(const char *const *words) {
    struct redis_command command = {0};
    for (; *words; words++) command_add_text(&command, *words);
    return command;
}

void command_spell_out_script(struct redis_command *command) {
    size_t replaced_bytes = strlen("$7\r\nEVALSHA\r\n$40\r\n\r\n") + SHA_LENGTH;
    struct redis_command start = COMMAND("EVAL", command->script);
    buffer_append(&start.arguments, span_skip(buffer_span(&command->arguments), replaced_bytes));
    buffer_free(&command->arguments);
    command->arguments = start.arguments;
    command->script = NULL;
}
