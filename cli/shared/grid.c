#include "cli/shared/grid.h"

#include <stdarg.h>
#include <stdlib.h>

#include "common/json/object.h"
#include "common/rows/table.h"

void grid_row(struct grid *grid, enum tone tone) {
    buffer_append_text(&grid->rows, grid->rows.length ? "}\n{" : "{");
    buffer_append_byte(&grid->tones, (char)tone);
}

void grid_text(struct grid *grid, const char *column, struct span text) {
    object_put_text_or_null(&grid->rows, column, text);
}

void grid_format(struct grid *grid, const char *column, const char *format, ...) {
    char *text = NULL;
    va_list args;
    va_start(args, format);
    if (vasprintf(&text, format, args) < 0) abort();
    va_end(args);
    grid_text(grid, column, span_of(text));
    free(text);
}

void grid_number(struct grid *grid, const char *column, int64_t number) {
    object_put_integer(&grid->rows, column, number);
}

void grid_decimal(struct grid *grid, const char *column, double number, int decimals) {
    object_start_member(&grid->rows, span_of(column));
    buffer_printf(&grid->rows, "%.*f", decimals, number);
}

static bool next_row(struct span *rest, struct columns *columns) {
    struct span row;
    struct error too_many_columns;
    return span_split(rest, '\n', &row) && columns_fill(columns, row, &too_many_columns);
}

static void print_lines(struct buffer *lines, enum tone tone, FILE *out) {
    for (struct span rest = buffer_span(lines), line; span_split(&rest, '\n', &line); fputc('\n', out))
        terminal_write(out, tone, line);
    buffer_truncate(lines, 0);
}

void grid_print(struct grid *grid, FILE *out) {
    if (!grid->rows.length) return;
    buffer_append_byte(&grid->rows, '}');
    struct table *table = table_open(terminal_width(out));
    struct columns columns = {0};
    struct buffer lines = {0};

    for (struct span rest = buffer_span(&grid->rows); next_row(&rest, &columns);) table_measure_row(table, &columns);
    table_write_header(table, &columns, &lines);
    print_lines(&lines, TONE_STRONG, out);
    const char *tone = grid->tones.data;
    for (struct span rest = buffer_span(&grid->rows); next_row(&rest, &columns); tone++) {
        table_write_row(table, &columns, &lines);
        print_lines(&lines, (enum tone)tone[0], out);
    }

    buffer_free(&lines);
    columns_free(&columns);
    table_close(table);
    buffer_free(&grid->rows);
    buffer_free(&grid->tones);
}
