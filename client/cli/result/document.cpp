#include "client/cli/result/document.hpp"

namespace hwtally::cli {

Document new_document(std::string_view kind, Document members) {
    Document document{{"schema", 1}, {"kind", kind}};
    for (const auto &member : members.items())
        append_member(document, member.key(), std::move(member.value()));
    return document;
}

std::string kind_of(const Document &document) {
    const auto has = [&](const char *key) { return document.contains(key); };
    if (has("kind") && document["kind"].is_string()) return document["kind"];
    if (has("mbyte_per_s")) return "benchmark";
    if (has("fingerprint")) return "calibration";
    if (has("bandwidth")) return "bandwidth_map";
    if (has("sockets") && has("domains")) return "topology";
    if (!has("groups") || !has("elapsed_s")) return "";
    return has("ranks") ? "mpi_run" : has("verdict") ? "job" : "run";
}

Document &append_member(Document &object, std::string key, Document value) {
    auto &members = object.get_ref<Document::object_t &>();
    // The keys are const, so a vector that grows by itself would copy all that is below them.
    if (members.size() == members.capacity()) {
        Document::object_t larger;
        larger.reserve(std::max<std::size_t>(6, 2 * members.size()));
        for (auto &[name, member] : members) larger.emplace_back(name, std::move(member));
        members.swap(larger);
    }
    return members.emplace_back(std::move(key), std::move(value)).second;
}

Document array_placeholder(std::size_t id) {
    return Document::binary({}, id);
}

}  // namespace hwtally::cli
