#include "client/cli/measure/daemon/stored_calibration.hpp"

#include <cerrno>

#include "common/os/input_file.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {

CalibrationRecord fetch_calibration(DaemonLink &link, unsigned flags, std::uint64_t id) {
    return parse_calibration(link.ask<hwtally_calibration>(hwtally_get_calibration, id, flags)->json);
}

CalibrationRecord trusted(CalibrationRecord record) {
    if (record.trusted) return record;
    throw Error(Fault::not_found, "the calibration was made on a busy node or under a lease",
                "run 'hwtally calibrate' again while the node is idle");
}

CalibrationRecord store_calibration(const CalibrationRecord &record, bool as_reference) {
    DaemonLink link;
    std::uint64_t id = 0;
    link.check(hwtally_store_calibration(link.client(), calibration_message(record).c_str(),
                                         as_reference ? HWTALLY_CALIBRATION_REFERENCE : 0, &id));
    return fetch_calibration(link, HWTALLY_CALIBRATION_CURVES, id);
}

CalibrationRecord find_calibration(const std::optional<std::string> &file, unsigned flags, std::uint64_t id) {
    if (!file) {
        DaemonLink link;
        return fetch_calibration(link, flags, id);
    }
    const std::string &path = *file;
    constexpr std::size_t largest_calibration = 16 << 20;
    const auto text = read_input_file(path, largest_calibration, "a calibration");
    if (!text) {
        throw Error(Fault::not_found, formatted("can't read {}: {}", in_quotes(path), errno_text(errno)),
                    "give a file that 'hwtally calibrate export' wrote");
    }
    try {
        CalibrationRecord record = parse_calibration(*text);
        NodeChanges changes = node_changes(record.fingerprint, node_fingerprint());
        record.stale = changes.is_other_hardware;
        record.changes = std::move(changes.texts);
        return record;
    } catch (const Error &error) {
        throw error.at(printable(path));
    }
}

}  // namespace hwtally::cli
