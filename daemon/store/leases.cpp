#include "daemon/store/leases.hpp"

#include "common/text/text.hpp"

namespace hwtally::daemon {
namespace {

void insert_settings(Database &database, std::uint64_t id, const std::vector<Setting> &settings) {
    for (const auto &[knob, cpus, wanted, original, may_be_narrowed] : settings) {
        database.run("INSERT INTO lease_settings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", id, knob.file, knob.cpu,
                     knob.address, knob.mask, static_cast<int>(knob.role), range_list(cpus), wanted,
                     original);
    }
}

std::vector<Setting> settings_of(Database &database, std::uint64_t id) {
    std::vector<Setting> settings;
    Statement row = database.query(
        "SELECT file, cpu, address, mask, role, cpus, wanted, original FROM lease_settings WHERE lease = ?",
        id);
    Setting setting;
    auto &[file, cpu, address, mask, role] = setting.knob;
    for (std::string cpus;
         row.next(file, cpu, address, mask, role, cpus, setting.wanted, setting.original);) {
        setting.cpus = parse_range_list(cpus).value_or(std::vector<int>());
        settings.push_back(setting);
    }
    return settings;
}

// Most starts find nothing, and then write nothing.
void forget_other_boots(Store &store, const std::string &boot_id) {
    constexpr const char *count_others =
        "SELECT count(*) FROM (SELECT boot FROM leases UNION SELECT boot FROM counter_claims) WHERE boot != "
        "?";
    if (store.begin_reading().integer(count_others, boot_id) == 0) return;
    Transaction transaction = store.begin_writing();
    transaction.run("DELETE FROM leases WHERE boot != ?", boot_id);
    transaction.run("DELETE FROM counter_claims WHERE boot != ?", boot_id);
    transaction.commit();
}

template <typename... Values>
void run_and_commit(Store &store, const char *sql, const Values &...values) {
    Transaction transaction = store.begin_writing();
    transaction.run(sql, values...);
    transaction.commit();
}

}  // namespace

std::uint64_t add_lease(Store &store, const std::string &boot_id, const LeaseRow &lease) {
    std::vector<std::string> changes;
    for (const auto &[name, value] : lease.changes) changes.push_back(joined({name, value}, "="));
    Transaction transaction = store.begin_writing();
    transaction.run(
        "INSERT INTO leases VALUES "
        "(1 + max(?, ifnull((SELECT seq FROM sqlite_sequence WHERE name = 'leases'), 0)), ?, ?, ?, 0, ?)",
        lease.id, boot_id, lease.uid, lease.began, joined(changes, " "));
    const auto id = static_cast<std::uint64_t>(transaction.last_row_id());
    insert_settings(transaction, id, lease.settings);
    transaction.commit();
    return id;
}

void set_lease_lasting(Store &store, std::uint64_t id, bool is_lasting) {
    run_and_commit(store, "UPDATE leases SET is_lasting = ? WHERE id = ?", is_lasting, id);
}

void reduce_lease(Store &store, std::uint64_t id, const std::vector<Setting> &settings) {
    Transaction transaction = store.begin_writing();
    transaction.run(
        settings.empty() ? "DELETE FROM leases WHERE id = ?" : "DELETE FROM lease_settings WHERE lease = ?",
        id);
    insert_settings(transaction, id, settings);
    transaction.commit();
}

std::vector<LeaseRow> leases_of_boot(Store &store, const std::string &boot_id) {
    forget_other_boots(store, boot_id);
    std::vector<LeaseRow> leases;
    Transaction transaction = store.begin_reading();
    Statement rows = transaction.query("SELECT id, uid, began, is_lasting, changes FROM leases ORDER BY id");
    std::string changes;
    for (LeaseRow row; rows.next(row.id, row.uid, row.began, row.is_lasting, changes);) {
        LeaseRow &lease = leases.emplace_back(row);
        for (const auto change : words(changes)) {
            const auto parts = split(change, '=');
            lease.changes.push_back({std::string(parts.front()), std::string(parts.back())});
        }
        lease.settings = settings_of(transaction, lease.id);
    }
    return leases;
}

void add_counter_claim(Store &store, const std::string &boot_id, const CounterClaim &claim) {
    run_and_commit(store, "INSERT OR REPLACE INTO counter_claims VALUES (?, ?, ?)", claim.first, claim.second,
                   boot_id);
}

void delete_counter_claim(Store &store, const CounterClaim &claim) {
    run_and_commit(store, "DELETE FROM counter_claims WHERE counter = ? AND control = ?", claim.first,
                   claim.second);
}

std::vector<CounterClaim> counter_claims_of_boot(Store &store, const std::string &boot_id) {
    std::vector<CounterClaim> claims;
    Transaction transaction = store.begin_reading();
    Statement rows = transaction.query("SELECT counter, control FROM counter_claims WHERE boot = ?", boot_id);
    for (CounterClaim claim; rows.next(claim.first, claim.second);) claims.push_back(claim);
    return claims;
}

}  // namespace hwtally::daemon
