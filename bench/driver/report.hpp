// Writes standings as a table for people, or as CSV or JSON with one record a figure.
#pragma once

#include <ostream>

#include "driver/contest.hpp"

namespace bench {

void write_table(std::ostream& out, const standings& result);
void write_csv(std::ostream& out, const standings& result);
void write_json(std::ostream& out, const standings& result);

}  // namespace bench
