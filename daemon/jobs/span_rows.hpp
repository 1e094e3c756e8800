// A job's raw counts as rows of the result model.
#pragma once

#include <span>

#include "daemon/jobs/record.hpp"

namespace hwtally::daemon {

// Has a row for each of the CPUs, which are sorted.
GroupReading rows_of(const stored::Span &span, const GroupPlan &plan, std::span<const int> cpus);

}  // namespace hwtally::daemon
