// Gives a function the counts that a socket shares, from the periods of a timeline in which nothing else ran.
#pragma once

#include <chrono>
#include <deque>

#include "client/cli/measure/profile/code_map.hpp"

namespace hwtally::cli {

class SharedCounts {
  public:
    static constexpr std::chrono::milliseconds period{50};

    // Times are since the start. Those of threads that wait are left out: spinning moves no data.
    void add_sample(std::uint64_t time_ns, std::optional<FunctionId> function);
    // Once all samples up to its end have been added.
    void add_period(const Reading &reading, std::uint64_t sample_period_ns);

    // Sets those of the function's counts that are shared. Gives how many threads were inside it at once, or
    // 0.
    double estimate(FunctionId function, const CountedGroup &counted, SampledRow &sampled) const;

  private:
    struct Alone {
        std::size_t periods = 0;
        double wall_ns = 0, cpu_ns = 0;
        std::vector<Count> counts = {};
        std::vector<double> squared_rates = {};  // for each event, summed over the periods
    };

    std::deque<std::pair<std::uint64_t, std::optional<FunctionId>>> samples_;
    std::unordered_map<FunctionId, Alone> alone_;
};

}  // namespace hwtally::cli
