#include "client/cli/render/live_report.hpp"

#include <algorithm>
#include <cstdio>

#include "client/cli/render/result_output.hpp"
#include "client/cli/render/terminal/messages.hpp"
#include "client/cli/render/views/result_csv.hpp"
#include "client/cli/render/writers/csv.hpp"
#include "client/cli/result/evaluate.hpp"
#include "client/cli/result/timeline.hpp"

namespace hwtally::cli {

LiveReport::LiveReport(Output &output, bool has_timeline, bool detail)
    : output_(output), text_(detail, [&output](std::string_view part) { output.write(part); }) {
    if (!has_timeline || output.format() == Format::text || output.format() == Format::csv) return;
    timeline_ = std::make_shared<Timeline>();
    timeline_->open_file();
}

void LiveReport::attempt(const std::function<void()> &step) {
    try {
        if (!failure_) step();
    } catch (const Error &error) {
        failure_ = error;
    }
}

void LiveReport::warn(const std::string &warning) {
    if (output_.is_standard_error() && output_.format() != Format::text) return;
    if (std::ranges::count(shown_warnings_, warning) != 0) return;
    shown_warnings_.push_back(warning);
    print_warning(warning);
}

void LiveReport::write_csv(const Cells &cells) {
    if (!std::exchange(has_csv_header_, true)) output_.write(csv_line(csv_columns()));
    output_.write(csv_line(cells));
}

void LiveReport::write_sample(const std::vector<CountedGroup> &groups, std::size_t group,
                              const Reading &reading) {
    const GroupReading &rows = reading.groups.at(group);
    if (rows.total.time_ns == 0) return;  // it was another group's turn
    if (timeline_) return timeline_->add(group, reading.elapsed_ns, rows);
    while (groups_.size() <= group) groups_.push_back(group_without_rows(groups[groups_.size()]));
    const Sample sample{group, seconds_of(reading.elapsed_ns), evaluated(groups[group], rows)};
    needs_flush_ = true;
    if (output_.format() == Format::csv)
        return emit_sample_csv(groups_[group], sample, [this](const Cells &cells) { write_csv(cells); });
    lines_.show(text_, groups_[group], sample);
    output_.write(text_.take());
}

void LiveReport::add_sample(const std::vector<CountedGroup> &groups, const Reading &sample) {
    for (std::size_t g = 0; g < groups.size(); ++g) attempt([&] { write_sample(groups, g, sample); });
}

void LiveReport::flush() {
    if (std::exchange(needs_flush_, false)) attempt([this] { output_.flush_part(); });
}

void LiveReport::write_rest(const Result &result) {
    if (output_.format() == Format::csv && has_csv_header_) {
        emit_totals_csv(result, [this](const Cells &cells) { write_csv(cells); });
    } else if (output_.format() == Format::text) {
        show_result(text_, result);
        if (!output_.is_file()) text_.drop_warnings();
        output_.write(text_.finish());
    } else {
        return write_result(output_, result, text_.has_detail());
    }
    output_.flush();
}

void LiveReport::finish(Result result) {
    result.timeline = timeline_;
    attempt([&] { write_rest(result); });
    const Notes warnings = std::exchange(result.warnings, {});
    result.timeline.reset();
    if (failure_ && !output_.is_diverted())
        std::fputs(result_text(result, text_.has_detail()).c_str(), stderr);
    for (const Note &warning : warnings) warn(warning.text);
    if (failure_) throw Error(*failure_);
}

}  // namespace hwtally::cli
