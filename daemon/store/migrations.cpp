#include "daemon/store/migrations.hpp"

namespace hwtally::daemon {

Migrations store_migrations() {
    // Append only: a released script never changes, and never moves.
    static constexpr const char *scripts[] = {
        // 1: calibrations. Both blobs are a hwtally.v1.Calibration: one without the raw curves, one with no
        // more.
        R"(CREATE TABLE calibrations (
               id INTEGER PRIMARY KEY AUTOINCREMENT,
               uid INTEGER NOT NULL,
               is_reference INTEGER NOT NULL,
               is_trusted INTEGER NOT NULL,
               checksum INTEGER NOT NULL,
               record BLOB NOT NULL,
               curves BLOB NOT NULL
           );)",
    };
    return scripts;
}

}  // namespace hwtally::daemon
