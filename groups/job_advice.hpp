// What a job's owner can do better. The codes and limits are those of stat's findings, where that has them.
#pragma once

#include "groups/job_tally.hpp"
#include "groups/note.hpp"
#include "groups/verdict.hpp"

namespace hwtally {

// Of one node or of all, the most important first. A rule says nothing where a figure of its is not known.
Notes job_advice(double elapsed_s, const JobTally &tally, const JobAccounts &accounts,
                 const std::vector<JobFinding> &verdict);

// For the record of one node. None if the job has no others.
std::optional<Note> note_on_other_nodes(std::string_view id, std::size_t nodes);

}  // namespace hwtally
