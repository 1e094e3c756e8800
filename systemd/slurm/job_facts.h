/* What Slurm knows of a job, as options of `hwtally job start` and `job stop`. */
#pragma once

#include <slurm/spank.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* Each adds at most this many options at the end of a list that is filled with NULL. The texts are static. */
enum { MOST_FACTS = 7 };

/* From slurmstepd itself. */
void add_facts_of_step(spank_t spank, char **arguments);
/* From the job's environment, where its owner can change them. */
void add_facts_of_environment(spank_t spank, char **arguments);
/* From the controller, once the job has ended. That may hang, so call it in a process of its own. */
void add_facts_of_end(uint32_t job_id, char **arguments);

#pragma GCC visibility pop
