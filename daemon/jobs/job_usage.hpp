// A job's accounts, GPUs and tally, to and from the API's message.
#pragma once

#include "daemon/jobs/record.hpp"
#include "groups/job_tally.hpp"
#include "hwtally/v1/jobs.pb.h"

namespace hwtally::daemon {

// Its description, accounts and GPUs.
void encode_accounts(const stored::Job &job, v1::Job &message);
JobAccounts accounts_in(const v1::Job &message);

// From the message's other fields, also if 0.1.0 has written them. The sockets' energy is among its totals.
JobTally tally_from_fields(const v1::Job &message, const v1::Reading &total);
void encode(const JobTally &tally, v1::JobTally &message);
JobTally decode(const v1::JobTally &message);

}  // namespace hwtally::daemon
