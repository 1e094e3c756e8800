#include "daemon/store/store.hpp"

namespace hwtally::daemon {

Migrations store_migrations() {
    // Append only: what a released script stores never changes. In a database that 0.1.0 has made, the
    // triggers take a job's size from a generated column, jobs.bytes. SQLite has those only from 3.31 on, so
    // use none.
    static constexpr const char *scripts[] = {
        R"(-- Both blobs are a hwtally.v1.Calibration: one without the raw curves, one with no more.
           CREATE TABLE calibrations (
               id INTEGER PRIMARY KEY AUTOINCREMENT,
               uid INTEGER NOT NULL,
               is_reference INTEGER NOT NULL,
               is_trusted INTEGER NOT NULL,
               checksum INTEGER NOT NULL,
               record BLOB NOT NULL,
               curves BLOB NOT NULL
           );

           -- What must be put back in the hardware, unless the node has rebooted: see store/leases.hpp.
           CREATE TABLE leases (
               id INTEGER PRIMARY KEY AUTOINCREMENT,
               boot TEXT NOT NULL,
               uid INTEGER NOT NULL,
               began INTEGER NOT NULL,
               is_lasting INTEGER NOT NULL,
               changes TEXT NOT NULL
           );
           CREATE TABLE lease_settings (
               lease INTEGER NOT NULL REFERENCES leases ON DELETE CASCADE,
               file TEXT NOT NULL,
               cpu INTEGER NOT NULL,
               address INTEGER NOT NULL,
               mask INTEGER NOT NULL,
               role INTEGER NOT NULL,
               cpus TEXT NOT NULL,
               wanted TEXT NOT NULL,
               original TEXT NOT NULL
           );
           CREATE INDEX settings_by_lease ON lease_settings (lease);
           CREATE TABLE counter_claims (
               counter INTEGER NOT NULL,
               control INTEGER NOT NULL,
               boot TEXT NOT NULL,
               PRIMARY KEY (counter, control)
           );

           -- stored_job.proto describes the blobs: Job, Series and Tick.
           CREATE TABLE jobs (
               started_ns INTEGER PRIMARY KEY,
               ended_ns INTEGER,
               id TEXT NOT NULL,
               uid INTEGER NOT NULL,
               awaits_spool INTEGER NOT NULL,
               record_checksum INTEGER NOT NULL,
               series_checksum INTEGER NOT NULL,
               record BLOB NOT NULL,
               series BLOB
           );
           CREATE INDEX jobs_by_id ON jobs (id);
           CREATE INDEX jobs_by_uid ON jobs (uid);
           CREATE INDEX jobs_by_end ON jobs (ended_ns);
           CREATE INDEX jobs_with_series ON jobs (ended_ns) WHERE series IS NOT NULL;
           CREATE INDEX jobs_for_spool ON jobs (started_ns) WHERE awaits_spool;
           CREATE TABLE job_ticks (number INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, turns BLOB NOT NULL);
           CREATE TABLE job_bytes (uid INTEGER PRIMARY KEY, bytes INTEGER NOT NULL);
           CREATE TRIGGER job_added AFTER INSERT ON jobs BEGIN
               INSERT INTO job_bytes VALUES (new.uid, 256 + length(new.record) + ifnull(length(new.series), 0))
               ON CONFLICT (uid) DO UPDATE SET bytes = bytes + excluded.bytes;
           END;
           CREATE TRIGGER job_thinned AFTER UPDATE OF series ON jobs BEGIN
               UPDATE job_bytes SET bytes = bytes - length(old.series) + ifnull(length(new.series), 0)
               WHERE uid = old.uid;
           END;
           CREATE TRIGGER job_deleted AFTER DELETE ON jobs BEGIN
               UPDATE job_bytes SET bytes = bytes - (256 + length(old.record) + ifnull(length(old.series), 0))
               WHERE uid = old.uid;
           END;)",
    };
    return scripts;
}

}  // namespace hwtally::daemon
