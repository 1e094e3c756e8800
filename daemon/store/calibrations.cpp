#include "daemon/store/calibrations.hpp"

#include "common/text/checksum.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::daemon {
namespace {

// Each row counts as a page at least, which also bounds their number.
#define CALIBRATION_BYTES "max(length(record) + length(curves), 4096)"
#define CALIBRATION_PEERS "(is_reference = ?1 AND (?1 OR uid = ?2))"

std::int64_t both_checksums(const CalibrationRow &row) {
    return static_cast<std::int64_t>(std::uint64_t{checksum_of(row.curves)} << 32 | checksum_of(row.record));
}

// SQLite notices damage to its own structures only, not to a value.
std::vector<CalibrationRow> read_calibrations(const Store &store, Statement columns, bool has_curves) {
    std::vector<CalibrationRow> rows;
    std::int64_t checksums = 0;
    for (CalibrationRow row;
         columns.next(row.id, row.uid, row.is_reference, row.is_trusted, checksums, row.record, row.curves);
         rows.push_back(row)) {
        const std::int64_t wrong_bits = checksums ^ both_checksums(row);
        if ((has_curves ? wrong_bits : wrong_bits & 0xffffffff) == 0) continue;
        throw Error(
            Fault::system, formatted("calibration {} in {} is damaged", row.id, printable(store.path())),
            formatted(
                "stop the daemon and restore the file from a backup, or run 'hwtally calibrate delete {}'",
                row.id));
    }
    return rows;
}

}  // namespace

std::uint64_t add_calibration(Store &store, const CalibrationRow &row, const CalibrationLimits &limits) {
    Transaction transaction = store.begin_writing();
    transaction.run(
        "INSERT INTO calibrations (uid, is_reference, is_trusted, checksum, record, curves) VALUES (?, ?, ?, "
        "?, ?, ?)",
        row.uid, row.is_reference, row.is_trusted, both_checksums(row), Blob{row.record}, Blob{row.curves});
    const std::int64_t id = transaction.last_row_id();
    const auto is_over_limit = [&] {
        const auto own = transaction.integer("SELECT sum(" CALIBRATION_BYTES
                                             ") FROM calibrations WHERE " CALIBRATION_PEERS,
                                             row.is_reference, row.uid);
        const auto all =
            transaction.integer("SELECT sum(" CALIBRATION_BYTES ") FROM calibrations WHERE NOT is_reference");
        // Users can't crowd the references out.
        return static_cast<std::uint64_t>(own) > limits.user_bytes ||
               (!row.is_reference && static_cast<std::uint64_t>(all) > limits.total_bytes);
    };
    while (is_over_limit()) {
        const auto dropped = transaction.run(
            "DELETE FROM calibrations WHERE id = (SELECT min(id) FROM calibrations WHERE " CALIBRATION_PEERS
            " AND id != ?3 AND id IS NOT "
            "(SELECT max(id) FROM calibrations WHERE " CALIBRATION_PEERS " AND is_trusted))",
            row.is_reference, row.uid, id);
        if (dropped > 0) continue;
        throw Error(Fault::exhausted,
                    formatted("the store has no room for a calibration of {} bytes",
                              row.record.size() + row.curves.size()),
                    "delete some with 'hwtally calibrate delete', or raise the limits under [calibrations] "
                    "in accessd.toml");
    }
    transaction.commit();
    return static_cast<std::uint64_t>(id);
}

std::vector<CalibrationRow> list_calibrations(Store &store, std::optional<uid_t> uid) {
    Transaction transaction = store.begin_reading();
    Statement columns = transaction.query(
        "SELECT id, uid, is_reference, is_trusted, checksum, record, NULL FROM calibrations "
        "WHERE ?1 IS NULL OR uid = ?1 OR is_reference ORDER BY id DESC",
        uid);
    return read_calibrations(store, std::move(columns), false);
}

std::optional<CalibrationRow> find_calibration(Store &store, std::uint64_t id) {
    Transaction transaction = store.begin_reading();
    Statement columns = transaction.query(
        "SELECT id, uid, is_reference, is_trusted, checksum, record, curves FROM calibrations WHERE id = ?",
        id);
    auto rows = read_calibrations(store, std::move(columns), true);
    return rows.empty() ? std::nullopt : std::optional(std::move(rows.front()));
}

bool delete_calibration(Store &store, std::uint64_t id, std::optional<uid_t> uid) {
    Transaction transaction = store.begin_writing();
    const auto deleted = transaction.run(
        "DELETE FROM calibrations WHERE id = ?1 AND (?2 IS NULL OR (uid = ?2 AND NOT is_reference))", id,
        uid);
    transaction.commit();
    return deleted > 0;
}

}  // namespace hwtally::daemon
