// The threads of a profiled program: their address spaces, their CPU time, and the kinds of code that they
// ran.
#pragma once

#include "client/cli/measure/profile/code_map.hpp"

namespace hwtally::cli {

class SampledThreads {
  public:
    struct Times {
        RowId id;
        std::uint64_t cpu_ns = 0;
        TimeSplit samples = {};
        // In code that takes its caller's category, and the callers that stacks have shown for that.
        double samples_for_callers = 0;
        TimeSplit callers = {};

        double all_samples() const { return samples.total() + samples_for_callers; }
    };
    struct Thread : Times {
        std::shared_ptr<AddressSpace> space;
    };

    Thread &of(const Record &record);
    // A record of any kind, for what it tells of births, deaths and time on a CPU.
    void follow(const Record &record);
    // Sets its threads and its split, by the kernel's own accounts.
    void finish(Profile &profile, double cpu_s, std::optional<double> system_s);

  private:
    struct Running {
        pid_t tid = 0;
        std::uint64_t since_ns = 0;
    };

    void start_program(const Record &record);
    void retire(pid_t tid);
    void keep_busiest(std::size_t count);

    std::unordered_map<pid_t, Thread> living_;
    std::vector<Running> running_;  // by ring
    std::vector<Times> ended_;
    Times others_{{.name = "(shorter threads)"}};
};

}  // namespace hwtally::cli
