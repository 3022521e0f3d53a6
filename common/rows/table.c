#include "common/rows/table.h"

#include <locale.h>
#include <wchar.h>

#include "common/base/alloc.h"
#include "common/base/bounds.h"
#include "common/base/printable.h"
#include "common/base/utf8.h"
#include "common/json/scan.h"
#include "common/json/text.h"
#include "common/rows/key.h"

enum { GAP_WIDTH = 2, NARROWEST_CUT = 8, WIDEST_COLUMN = 400 };

struct table {
    int terminal_width;
    locale_t utf8; /* For wcwidth, whatever the process's own locale. */
    struct buffer text;
    struct buffer shown;
};

struct table *table_open(int terminal_width) {
    struct table *table = NEW(struct table);
    table->terminal_width = terminal_width;
    table->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    return table;
}

void table_close(struct table *table) {
    if (!table) return;
    if (table->utf8) freelocale(table->utf8);
    buffer_free(&table->text);
    buffer_free(&table->shown);
    free(table);
}

/* Appends a character, or the escape that stands for it, and returns its width. */
static int show_character(const struct table *table, struct span character, struct buffer *out) {
    size_t start = out->length;
    printable_append(out, character);
    struct span shown = span_skip(buffer_span(out), start);
    if ((unsigned char)shown.data[0] < 0x80) return (int)shown.length;
    locale_t previous = uselocale(table->utf8);
    int width = wcwidth((wchar_t)utf8_code_point(shown));
    uselocale(previous);
    return width < 0 ? 1 : width;
}

/* Leaves in `shown` as much of the text as fits, ending in an ellipsis if that is not all. Returns its width. */
static int show_text(struct table *table, struct span text, int room) {
    buffer_truncate(&table->shown, 0);
    int width = 0, cut_width = 0;
    size_t cut_length = 0;
    while (text.length && width <= room) {
        size_t length = (size_t)max_of((int64_t)utf8_character_length(text), 1);
        width += show_character(table, span_head(text, length), &table->shown);
        text = span_skip(text, length);
        if (width >= room) continue;
        cut_width = width;
        cut_length = table->shown.length;
    }
    if (width <= room) return width;
    buffer_truncate(&table->shown, cut_length);
    buffer_append_text(&table->shown, "…");
    return cut_width + 1;
}

static struct span text_of_cell(struct table *table, struct span value) {
    buffer_truncate(&table->text, 0);
    if (!value_is_missing(value))
        (json_kind_of(value) == JSON_KIND_STRING ? json_unquote : json_compact)(&table->text, value);
    return buffer_span(&table->text);
}

static void widen(struct table *table, struct column *column, struct span text) {
    column->width = (int)max_of(column->width, show_text(table, text, WIDEST_COLUMN));
}

void table_measure_row(struct table *table, struct columns *columns) {
    for (size_t i = 0; i < columns->count; i++) {
        struct column *column = &columns->list[i];
        if (value_is_missing(column->cell)) continue;
        widen(table, column, text_of_cell(table, column->cell));
        column->has_text |= json_kind_of(column->cell) != JSON_KIND_NUMBER;
    }
}

/* A cut number would read as another number, so only text is cut. */
static int width_under(const struct column *column, int cap) {
    return column->has_text ? (int)min_of(column->width, cap) : column->width;
}

static int64_t total_width_under(const struct columns *columns, int cap) {
    int64_t total = -GAP_WIDTH;
    for (size_t i = 0; i < columns->count; i++) total += GAP_WIDTH + width_under(&columns->list[i], cap);
    return total;
}

static void fit_to_terminal(const struct table *table, struct columns *columns) {
    int cap = WIDEST_COLUMN;
    while (table->terminal_width && cap > NARROWEST_CUT && total_width_under(columns, cap) > table->terminal_width)
        cap--;
    for (size_t i = 0; i < columns->count; i++) columns->list[i].width = width_under(&columns->list[i], cap);
}

static void repeat(const char *text, int count, struct buffer *out) {
    while (count-- > 0) buffer_append_text(out, text);
}

/* Numbers stand to the right. */
static void write_cell(struct table *table, const struct column *column, struct span text, struct buffer *out) {
    int padding = column->width - show_text(table, text, column->width);
    repeat(" ", column->has_text ? 0 : padding, out);
    buffer_append(out, buffer_span(&table->shown));
    repeat(" ", GAP_WIDTH + (column->has_text ? padding : 0), out);
}

static void end_line(struct buffer *out) {
    while (out->length && out->data[out->length - 1] == ' ') buffer_truncate(out, out->length - 1);
    buffer_append_byte(out, '\n');
}

void table_write_header(struct table *table, struct columns *columns, struct buffer *out) {
    if (columns->count == 0) return;
    for (size_t i = 0; i < columns->count; i++) widen(table, &columns->list[i], columns->list[i].name);
    fit_to_terminal(table, columns);
    for (size_t i = 0; i < columns->count; i++) write_cell(table, &columns->list[i], columns->list[i].name, out);
    end_line(out);
    for (size_t i = 0; i < columns->count; i++) {
        repeat("-", columns->list[i].width, out);
        repeat(" ", GAP_WIDTH, out);
    }
    end_line(out);
}

void table_write_row(struct table *table, const struct columns *columns, struct buffer *out) {
    for (size_t i = 0; i < columns->count; i++)
        write_cell(table, &columns->list[i], text_of_cell(table, columns->list[i].cell), out);
    end_line(out);
}
