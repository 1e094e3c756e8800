#include "daemon/jobs/description.hpp"

#include <set>

#include "common/error.hpp"

namespace hwtally::daemon {
namespace {

constexpr int most_described_gpus = 64;

}  // namespace

void check_description(const v1::JobDescription &description) {
    std::vector<std::string> texts{description.name(),     description.account(),    description.partition(),
                                   description.array_id(), description.array_task(), description.exit_state(),
                                   description.exit_code()};
    texts.insert(texts.end(), description.gpus().begin(), description.gpus().end());
    if (std::ranges::max(texts, {}, &std::string::size).size() > 255)
        throw Error(Fault::invalid, "a text in the job's description has more than 255 bytes", "shorten it");
    if (description.gpus_size() > most_described_gpus)
        throw Error(Fault::invalid, "the job has more than 64 GPUs", "name only those of this node");
}

v1::JobDescription description_of(const stored::Job &job) {
    v1::JobDescription description;
    if (!description.ParseFromString(job.description())) description.Clear();
    return description;
}

v1::JobDescription merged_descriptions(v1::JobDescription lesser, const v1::JobDescription &trusted) {
    lesser.MergeFrom(trusted);
    const std::set<std::string> gpus(lesser.gpus().begin(), lesser.gpus().end());
    lesser.clear_gpus();
    for (const std::string &gpu : gpus) {
        if (lesser.gpus_size() < most_described_gpus) lesser.add_gpus(gpu);
    }
    lesser.DiscardUnknownFields();
    return lesser;
}

bool set_description(stored::Job &job, const v1::JobDescription &description) {
    const std::string bytes = description.SerializeAsString();
    return std::exchange(*job.mutable_description(), bytes) != bytes;
}

}  // namespace hwtally::daemon
