// A measurement in the fields of perf stat -x, for scripts that were written for those.
#pragma once

#include "client/cli/render/model/table.hpp"
#include "client/cli/render/output/output.hpp"
#include "client/cli/result/result_writer.hpp"

namespace hwtally::cli {

class PerfFields final : public ResultWriter {
  public:
    // As with perf, a timeline has no totals.
    PerfFields(Output &output, std::string separator, std::set<std::string> labels, bool has_timeline)
        : output_(output),
          separator_(std::move(separator)),
          labels_(std::move(labels)),
          has_timeline_(has_timeline) {}

    void warn(const std::string &warning) override;
    void add_sample(const std::vector<CountedGroup> &groups, const Reading &sample) override;
    void flush() override;
    void finish(Result result) override;

  private:
    void add_comment(const std::string &text);
    void add_line(Cells cells, std::optional<double> t_s);
    void add_row(const ResultGroup &group, const ResultRow &row, std::size_t runs, std::optional<double> t_s);

    Output &output_;
    const std::string separator_;
    const std::set<std::string> labels_;  // names that the user has chosen
    const bool has_timeline_;
    std::string unwritten_;
    std::vector<std::string> comments_;
    std::optional<Error> failure_;
};

}  // namespace hwtally::cli
