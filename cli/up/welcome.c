#include "cli/up/welcome.h"

#include "cli/shared/terminal.h"
#include "common/redis/server.h"

static void append_shell_word(struct buffer *line, const char *word) {
    static const char harmless[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.,:/@+";
    bool needs_quotes = word[strspn(word, harmless)] != '\0';
    if (needs_quotes) buffer_append_byte(line, '\'');
    for (const char *at = word; *at; at++) buffer_append(line, *at == '\'' ? SPAN("'\\''") : (struct span){at, 1});
    if (needs_quotes) buffer_append_byte(line, '\'');
}

static void append_setting(struct buffer *line, const char *variable, const char *value, const char *usual) {
    if (strcmp(value, usual) == 0) return;
    buffer_printf(line, " %s=", variable);
    append_shell_word(line, value);
}

static void print_first_commands(const struct store_address *address, const struct config *config) {
    struct buffer settings = {0}, type = {0};
    append_setting(&settings, "MUSTER_REDIS", address->server->name, "redis://127.0.0.1:6379");
    append_setting(&settings, "MUSTER_NAMESPACE", address->namespace_name, "muster");
    append_setting(&settings, "MUSTER_KEY_PREFIX", address->key_prefix, "");
    if (address->shards) buffer_printf(&settings, " MUSTER_SHARDS=%d", address->shards);
    if (config->type_count && !config_find_type(config, SPAN("default"))) {
        buffer_append_text(&type, " --type ");
        append_shell_word(&type, config->types[0].name);
    }
    puts("\nTry this in another terminal:");
    if (settings.length) terminal_line(stdout, TONE_PLAIN, "  export%s", buffer_text(&settings));
    terminal_line(stdout, TONE_PLAIN, "  id=$(muster submit%s --query '{}' --wait); muster result $id",
                  buffer_text(&type));
    buffer_free(&settings);
    buffer_free(&type);
}

void welcome_print(const struct store_address *address, const struct private_redis *redis, const char *listen,
                   const struct config *config) {
    putchar('\n');
    terminal_line(stdout, TONE_GOOD, "Muster is up, with %lld endpoint%s.", PLURAL_ARGS(config->endpoint_count));
    terminal_print(stdout, TONE_PLAIN, "  Redis      %s", address->server->name);
    if (redis->port) printf(redis->port == USUAL_REDIS_PORT ? "  (redis-cli)" : "  (redis-cli -p %d)", redis->port);
    putchar('\n');
    if (redis->directory) terminal_line(stdout, TONE_PLAIN, "  Data       %s", redis->directory);
    if (listen) terminal_line(stdout, TONE_PLAIN, "  Dashboard  http://%s/", listen);
    print_first_commands(address, config);
    puts("\nCtrl-C stops it all. SIGHUP reloads the config.\n");
    fflush(stdout);
}
