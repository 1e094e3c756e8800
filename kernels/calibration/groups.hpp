// Sets of CPUs.
#pragma once

#include "kernels/calibration/model.hpp"

namespace hwtally::calibration {

// Null if it is in none.
const Cpus *group_of(const Groups &groups, int cpu);
bool in_one_group(const Groups &groups, int first, int second);
Cpus first_of_each(const Groups &groups);
// The members of each group that are among the CPUs; without groups that have none.
Groups restricted(const Groups &groups, const Cpus &cpus);
// Gives each member of the groups the companions that it has in the finer ones.
Groups widened(const Groups &groups, const Groups &finer);

// Orders CPUs so that the first so many crowd the groups least. Earlier partitions matter more.
Cpus spread_order(const Cpus &cpus, const std::vector<Groups> &partitions);
// Orders CPUs so that the first so many are in few groups. Earlier partitions are the coarser ones.
Cpus compact_order(Cpus cpus, const std::vector<Groups> &partitions);

}  // namespace hwtally::calibration
