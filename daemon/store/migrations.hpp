#pragma once

#include <span>

namespace hwtally::daemon {

// SQL scripts. Number N, counted from 1, takes the schema from version N - 1 to N.
using Migrations = std::span<const char *const>;

Migrations store_migrations();

}  // namespace hwtally::daemon
