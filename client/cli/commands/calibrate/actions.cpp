#include "client/cli/commands/calibrate/actions.hpp"

#include <span>

#include "client/cli/commands/options/amounts.hpp"
#include "client/cli/commands/options/output_options.hpp"
#include "client/cli/measure/daemon/stored_calibration.hpp"

namespace hwtally::cli {
namespace {

std::uint64_t calibration_id(const std::optional<std::string> &text) {
    return text ? parse_count(*text, "a calibration's id", 1, INT64_MAX) : 0;
}

void write_list(Output &output, const std::vector<CalibrationRecord> &records) {
    const auto entry_of = [](const CalibrationRecord &record) {
        const Document whole = calibration_document(record);
        Document entry;
        for (const char *key :
             {"id", "created", "host", "user", "uid", "cpus", "reference", "trusted", "stale", "changes"})
            entry[key] = whole[key];
        return entry;
    };
    write_document(output, new_document("calibrations", {{"calibrations", array_of(records, entry_of)}}));
}

}  // namespace

void write_calibration(Output &output, CalibrationRecord record, bool with_pairs, bool is_partial) {
    if (!with_pairs)
        std::erase_if(record.curves, [](const auto &curve) { return curve.x_unit == "partner"; });
    Document document = calibration_document(record);
    append_member(document, "partial", is_partial);
    write_document(output, document);
}

int show_calibration(const Arguments &arguments) {
    CommandLine line("calibrate show", "Shows a stored calibration.",
                     "  hwtally calibrate show\n  hwtally calibrate show 3 --json --curves");
    std::optional<std::string> id, file;
    bool reference = false, curves = false;
    OutputOptions destination;
    line.positional("ID", id, "Which (the latest)");
    line.flag("--reference", reference, "The node's reference");
    line.option("--file", "FILE", file, "An exported one");
    line.flag("--curves", curves, "With the raw curves of pairs of CPUs too, in JSON, XML and CSV");
    destination.add_to(line);
    line.parse(arguments);
    refuse_if(id.has_value() + reference + file.has_value() > 1,
              "an id, --reference and --file each choose a calibration", "give one of them");
    const std::uint64_t number = calibration_id(id);
    Output output(destination, STDOUT_FILENO);
    const unsigned choice = reference ? HWTALLY_CALIBRATION_REFERENCE : HWTALLY_CALIBRATION_LATEST;
    write_calibration(output, find_calibration(file, HWTALLY_CALIBRATION_CURVES | choice, number), curves);
    return 0;
}

int list_calibrations(const Arguments &arguments) {
    CommandLine line("calibrate list", "Lists the stored calibrations that you may see, the newest first.",
                     "  hwtally calibrate list");
    OutputOptions destination;
    destination.add_to(line);
    line.parse(arguments);
    Output output(destination, STDOUT_FILENO);
    const auto all = DaemonLink().ask<hwtally_calibrations>(hwtally_list_calibrations);
    std::vector<CalibrationRecord> records;
    for (const auto *entry : std::span(all->items, all->count))
        records.push_back(parse_calibration(entry->json));
    write_list(output, records);
    return 0;
}

int export_calibration(const Arguments &arguments) {
    CommandLine line("calibrate export", "Writes a whole calibration as JSON, for import, check and advise.",
                     "  hwtally calibrate export -o genoa.json");
    std::optional<std::string> id;
    OutputOptions destination;
    line.positional("ID", id, "Which (the latest)");
    destination.add_to(line);
    line.parse(arguments);
    destination.json = true;
    const std::uint64_t number = calibration_id(id);
    Output output(destination, STDOUT_FILENO);
    write_calibration(
        output, find_calibration({}, HWTALLY_CALIBRATION_CURVES | HWTALLY_CALIBRATION_LATEST, number), true);
    return 0;
}

int import_calibration(const Arguments &arguments) {
    CommandLine line("calibrate import", "Stores an exported calibration.",
                     "  hwtally calibrate import genoa.json");
    std::optional<std::string> file;
    bool no_reference = false;
    OutputOptions destination;
    line.positional("FILE", file, "As 'hwtally calibrate export' wrote it");
    line.flag("--no-reference", no_reference, "As an admin, don't make it the node's reference");
    destination.add_to(line);
    line.parse(arguments);
    refuse_if(!file, "no file was named", "give the one to import");
    Output output(destination, STDOUT_FILENO);
    write_list(output, {store_calibration(find_calibration(file), !no_reference)});
    return 0;
}

int delete_calibration(const Arguments &arguments) {
    CommandLine line("calibrate delete", "Removes a stored calibration.", "  hwtally calibrate delete 3");
    std::optional<std::string> id;
    line.positional("ID", id, "Which");
    line.parse(arguments);
    refuse_if(!id, "no calibration was named", "give an id from 'hwtally calibrate list'");
    const std::uint64_t number = calibration_id(id);
    DaemonLink link;
    link.check(hwtally_delete_calibration(link.client(), number));
    return 0;
}

}  // namespace hwtally::cli
