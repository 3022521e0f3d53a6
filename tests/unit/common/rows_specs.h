/* rows_specs.h: paths and sort fields as literals, so that the tests of common/rows need no config. */
#pragma once

#include "common/base/alloc.h"
#include "common/model/plan.h"

#define PATH(name) ((struct json_path){name, (struct span[]){SPAN(name)}, 1})
#define PATH_IN(outer, inner) ((struct json_path){outer "." inner, (struct span[]){SPAN(outer), SPAN(inner)}, 2})
#define WHOLE ((struct json_path){"", NULL, 0})
