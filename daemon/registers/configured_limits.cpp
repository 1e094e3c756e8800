#include "daemon/registers/configured_limits.hpp"

#include <algorithm>

#include "common/os/files.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::daemon {
namespace {

std::string beside(const std::string &file, std::string_view name) {
    return formatted("{}/{}", file.substr(0, file.rfind('/')), name);
}

std::uint64_t largest_in(const RegisterAccess &access, const std::string &file) {
    std::uint64_t largest = 0;
    const std::string text = read_setting(knob_path(access, file));
    for (const auto word : words(text)) largest = std::max(largest, parse_unsigned(word).value_or(0));
    return largest;
}

}  // namespace

void ConfiguredLimits::remember_all() {
    for (const auto &policy : names_in(knob_path(access_, "cpufreq"))) {
        for (const char *name : {"scaling_min_freq", "scaling_max_freq"}) {
            const std::string file = formatted("cpufreq/{}/{}", policy, name);
            seen_[file] = largest_in(access_, file);
        }
    }
}

// A limit that does not follow when it is raised is not the one that holds.
bool ConfiguredLimits::correct_originals(const std::vector<Setting *> &settings) {
    std::vector<Setting> trials;
    std::vector<Setting *> tried;
    bool has_changed = false;
    for (Setting *setting : settings) {
        const std::string &file = setting->knob.file;
        if (!file.starts_with("cpufreq/") || setting->knob.role == Knob::Role::plain) continue;
        const std::uint64_t shown = parse_unsigned(setting->original).value_or(0);
        if (shown != largest_in(access_, file)) continue;  // from before a lease on turbo
        if (setting->knob.role == Knob::Role::lower_limit) {
            if (shown != largest_in(access_, beside(file, "scaling_max_freq"))) seen_[file] = shown;
            continue;
        }
        const std::uint64_t highest = largest_in(access_, beside(file, "cpuinfo_max_freq"));
        const std::uint64_t top_step = largest_in(access_, beside(file, "scaling_available_frequencies"));
        if (shown >= highest || (top_step != 0 && shown >= top_step)) {
            seen_[file] = shown;
            continue;
        }
        tried.push_back(setting);
        trials.emplace_back(*setting).wanted = std::to_string(highest);
    }
    const std::vector<std::string> raised = try_settings(access_, trials);
    for (std::size_t i = 0; i < tried.size(); ++i) {
        const std::string &file = tried[i]->knob.file;
        const std::uint64_t shown = parse_unsigned(tried[i]->original).value_or(0);
        if (parse_unsigned(raised[i]) > shown) {
            seen_[file] = shown;
            continue;
        }
        has_changed = true;
        tried[i]->original = seen_[file] > shown ? std::to_string(seen_[file]) : trials[i].wanted;
        // The lower limit is pressed down with the upper.
        for (Setting *lower : settings) {
            const std::uint64_t seen = seen_[beside(file, "scaling_min_freq")];
            if (lower->knob.file == beside(file, "scaling_min_freq") &&
                parse_unsigned(lower->original) == shown)
                lower->original = std::to_string(
                    std::clamp(seen, shown, parse_unsigned(tried[i]->original).value_or(shown)));
        }
    }
    return has_changed;
}

}  // namespace hwtally::daemon
