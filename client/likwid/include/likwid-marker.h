/* hwtally's stand-in for LIKWID's marker API. Compile with -DLIKWID_PERFMON, link with -llikwid, and run
 * under `hwtally stat -m` or hwtally's `likwid-perfctr -m`. Without that definition the macros are empty.
 *
 * Calls that return a status give 0, -EFAULT where nothing measures, or an error of <hwtally/marker.h>.
 */
#ifndef HWTALLY_LIKWID_MARKER_H
#define HWTALLY_LIKWID_MARKER_H

#if defined(LIKWID_NVMON) || defined(LIKWID_ROCMON)
#error "hwtally counts no GPU events: compile without LIKWID_NVMON and LIKWID_ROCMON"
#endif

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Without a launcher, it begins to count the groups in $LIKWID_EVENTS. */
void likwid_markerInit(void);
void likwid_markerThreadInit(void);
/* Writes the file $LIKWID_FILEPATH, and ends what likwid_markerInit() began. No thread may be in a marker
 * call. */
void likwid_markerClose(void);

void likwid_markerNextGroup(void);
int likwid_markerRegisterRegion(const char *tag);
int likwid_markerStartRegion(const char *tag);
int likwid_markerStopRegion(const char *tag);
int likwid_markerResetRegion(const char *tag);
/* The calling thread's totals. event_count gives the room in events, and gets the number used. An event that
 * was not counted is NaN. Pointers may be NULL. */
void likwid_markerGetRegion(const char *tag, int *event_count, double *events, double *seconds, int *calls);
/* The finished calls of this process, for perfmon_readMarkerFile(). */
int likwid_markerWriteFile(const char *path);

/* The CPU that the calling thread is running on. */
int likwid_getProcessorId(void);
/* Both pin the calling thread, and what it starts later. They return 1 on success, else 0. */
int likwid_pinThread(int cpu);
int likwid_pinProcess(int cpu);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

/* The brackets keep the macros of LIKWID_REGION_IDS from applying. */
#ifdef LIKWID_PERFMON
#define HWTALLY_LIKWID_CALL(function, arguments) (likwid_marker##function) arguments
#else
#define HWTALLY_LIKWID_CALL(function, arguments)
#endif
#define LIKWID_MARKER_INIT HWTALLY_LIKWID_CALL(Init, ())
#define LIKWID_MARKER_THREADINIT HWTALLY_LIKWID_CALL(ThreadInit, ())
#define LIKWID_MARKER_SWITCH HWTALLY_LIKWID_CALL(NextGroup, ())
#define LIKWID_MARKER_CLOSE HWTALLY_LIKWID_CALL(Close, ())
#define LIKWID_MARKER_REGISTER(tag) HWTALLY_LIKWID_CALL(RegisterRegion, (tag))
#define LIKWID_MARKER_START(tag) HWTALLY_LIKWID_CALL(StartRegion, (tag))
#define LIKWID_MARKER_STOP(tag) HWTALLY_LIKWID_CALL(StopRegion, (tag))
#define LIKWID_MARKER_RESET(tag) HWTALLY_LIKWID_CALL(ResetRegion, (tag))
#define LIKWID_MARKER_WRITE_FILE(path) HWTALLY_LIKWID_CALL(WriteFile, (path))
#define LIKWID_MARKER_GET(tag, event_count, events, seconds, calls) \
    HWTALLY_LIKWID_CALL(GetRegion, (tag, event_count, events, seconds, calls))

/* Codes that also mark GPU regions build for the CPU. */
#define NVMON_MARKER_INIT
#define NVMON_MARKER_THREADINIT
#define NVMON_MARKER_SWITCH
#define NVMON_MARKER_CLOSE
#define NVMON_MARKER_REGISTER(tag)
#define NVMON_MARKER_START(tag)
#define NVMON_MARKER_STOP(tag)
#define NVMON_MARKER_RESET(tag)
#define NVMON_MARKER_WRITE_FILE(path)
#define NVMON_MARKER_GET(...)
#define ROCMON_MARKER_INIT
#define ROCMON_MARKER_THREADINIT
#define ROCMON_MARKER_SWITCH
#define ROCMON_MARKER_CLOSE
#define ROCMON_MARKER_REGISTER(tag)
#define ROCMON_MARKER_START(tag)
#define ROCMON_MARKER_STOP(tag)
#define ROCMON_MARKER_RESET(tag)
#define ROCMON_MARKER_WRITE_FILE(path)
#define ROCMON_MARKER_GET(...)
#define LIKWID_NVMARKER_INIT
#define LIKWID_NVMARKER_THREADINIT
#define LIKWID_NVMARKER_SWITCH
#define LIKWID_NVMARKER_CLOSE
#define LIKWID_NVMARKER_REGISTER(tag)
#define LIKWID_NVMARKER_START(tag)
#define LIKWID_NVMARKER_STOP(tag)
#define LIKWID_NVMARKER_RESET(tag)
#define LIKWID_NVMARKER_WRITE_FILE(path)
#define LIKWID_NVMARKER_GET(...)

#endif
