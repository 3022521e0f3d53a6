/* explain.h: tells a person what came of a test call, and what to try next. */
#pragma once

#include "common/model/endpoint.h"

/* Prints on stdout. `report` is as worker/probe.h describes it. */
void explain_probe(const struct endpoint *endpoint, struct span report);
