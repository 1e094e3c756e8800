#include "daemon/calibrations/calibrations.hpp"

#include "common/text/format.hpp"
#include "daemon/policy/accounts.hpp"

namespace hwtally::daemon {

void Calibrations::require_right_to_add(const Caller &caller) const {
    configuration_.policy.require(caller, Right::count_own, "storing a calibration");
    if (account_of(caller.uid) != caller.uid) {
        throw Error(Fault::denied, "a subordinate uid has no room of its own for calibrations",
                    "run as yourself, or keep the result with --no-store -o FILE.json");
    }
}

std::uint64_t Calibrations::add(v1::Calibration calibration, bool as_reference, const Caller &caller) const {
    calibration.DiscardUnknownFields();
    validate(calibration);
    v1::Calibration curves;
    curves.mutable_curves()->Swap(calibration.mutable_curves());
    const CalibrationRow row{0,
                             caller.uid,
                             as_reference && configuration_.policy.allows(caller, admin_right_),
                             calibration.trusted(),
                             calibration.SerializeAsString(),
                             curves.SerializeAsString()};
    return add_calibration(store_, row, configuration_.calibrations);
}

void Calibrations::remove(std::uint64_t id, const Caller &caller) const {
    if (delete_calibration(store_, id, configuration_.policy.only_own(caller, admin_right_))) return;
    throw Error(Fault::not_found, formatted("there is no calibration {} that you may delete", id),
                "see 'hwtally calibrate list'; only an admin may delete a reference");
}

v1::Calibration Calibrations::with_id(std::uint64_t id, const Caller &caller) const {
    const auto row = find_calibration(store_, id);
    if (row &&
        (row->is_reference || row->uid == caller.uid || configuration_.policy.allows(caller, Right::monitor)))
        return stored_calibration(*row, node_fingerprint(node_.roots()));
    throw Error(Fault::not_found, formatted("there is no calibration {} that you may see", id),
                "see 'hwtally calibrate list'");
}

v1::Calibration Calibrations::chosen(v1::CalibrationChoice choice, const Caller &caller) const {
    const bool wants_reference = choice == v1::CALIBRATION_CHOICE_REFERENCE,
               wants_latest = choice == v1::CALIBRATION_CHOICE_LATEST;
    std::vector<CalibrationRow> rows = list_calibrations(store_, caller.uid);
    if (wants_reference) std::erase_if(rows, [](const CalibrationRow &row) { return !row.is_reference; });
    if (!wants_latest) std::ranges::stable_partition(rows, &CalibrationRow::is_trusted);
    const char *what = wants_reference ? "reference calibration" : "calibration";
    const char *remedy =
        wants_reference
            ? "have an admin run 'hwtally calibrate' on the healthy node, or give --reference a file"
            : "run 'hwtally calibrate'";
    if (rows.empty()) throw Error(Fault::not_found, formatted("this node has no {}", what), remedy);
    const Fingerprint now = node_fingerprint(node_.roots());
    for (const CalibrationRow &row : rows) {
        if (v1::Calibration calibration = stored_calibration(row, now); !calibration.stale())
            return calibration;
    }
    v1::Calibration stale = stored_calibration(rows.front(), now);
    if (wants_latest) return stale;
    throw Error(Fault::not_found, formatted("{} {} is stale: {}", what, stale.id(), stale.changes(0)),
                remedy);
}

void Calibrations::for_each(const Caller &caller, const std::function<void(v1::Calibration)> &visit) const {
    const Fingerprint now = node_fingerprint(node_.roots());
    for (const auto &row : list_calibrations(store_, configuration_.policy.only_own(caller, Right::monitor)))
        visit(stored_calibration(row, now));
}

std::optional<Rates> reference_ceilings(Store &store, const Node &node, const std::vector<int> &cpus) {
    const Fingerprint now = node_fingerprint(node.roots());
    auto rows = list_calibrations(store, static_cast<uid_t>(-1));   // only the references
    std::erase_if(rows, std::not_fn(&CalibrationRow::is_trusted));  // its ceilings would be too low
    for (const CalibrationRow &row : rows) {
        const v1::Calibration calibration = stored_calibration(row, now);
        if (calibration.stale() || calibration.ceilings().empty()) continue;
        if (const auto ceilings = ceilings_of(calibration, cpus)) return ceilings;
    }
    return std::nullopt;
}

}  // namespace hwtally::daemon
