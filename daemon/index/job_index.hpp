// An index of jobs in SQLite, for questions about many. It has a row for each node's record, and one for each
// run, which adds those up.
#pragma once

#include "daemon/store/store.hpp"
#include "hwtally/v1/jobs.pb.h"

namespace hwtally::daemon {

Migrations index_migrations();
Transaction begin_filling(Store &index);

// What the index keeps of a record that has its tally. with_details adds what a listing of one node shows.
v1::Job index_entry_of(const v1::Job &record, bool with_details);
// Entries of one id. They take the place of those of the same runs and nodes that know no more.
void add_to_index(Database &index, std::vector<v1::Job> entries);
// Erases what has ended that many days before both now and the latest end.
void expire_index(Database &index, std::uint64_t days);

// How far something has been read.
struct IndexMark {
    std::string tag;
    std::uint64_t place = 0;
};
IndexMark find_mark(Database &index, const std::string &name);
void set_mark(Database &index, const std::string &name, const IndexMark &mark);

// Both throw for a request that makes no sense. The filter's uid is the one that the caller may read.
void find_jobs(Database &index, const v1::FindJobsRequest &request, v1::FindJobsResponse &response);
void sum_jobs(Database &index, const v1::SumJobsRequest &request, v1::SumJobsResponse &response);

}  // namespace hwtally::daemon
