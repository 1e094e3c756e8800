#include "client/cli/result/profile_fields.hpp"

#include "client/cli/result/row_fields.hpp"

namespace hwtally::cli {

// These are found by their arguments' namespace, so they are static rather than in an unnamed one.
// NOLINTBEGIN(misc-use-anonymous-namespace)

static void category_field(FieldIo &io, Category &category) {
    using enum Category;
    io.choice("category", category,
              {name_of(program), name_of(mpi), name_of(openmp), name_of(blas), name_of(kernel),
               name_of(unsampled)});
}

static void fields(FieldIo &io, TimeSplit &split) {
    for (const Category category : all_categories) io(name_of(category), split[category]);
}

static void fields(FieldIo &io, TimedPart &part) {
    io.nullable("rank", part.id.rank, -1);
    io.nullable("pid", part.id.pid, -1);
    io.nullable("tid", part.id.tid, -1);
    io.nullable("name", part.id.name);
    io("split_s", part.split);
}

static void fields(FieldIo &io, Frame &frame) {
    io("name", frame.name);
    category_field(io, frame.category);
}

static void fields(FieldIo &io, Call &call) {
    io.nullable("caller", call.caller, -1);
    io("frame", call.frame);
    io("own_s", call.own_s);
}

static void fields(FieldIo &io, Profile &profile) {
    io("period_s", profile.period_s);
    io.derived("samples", [&] { return profile.samples(); });
    io("lost_records", profile.lost_records);
    io("throttles", profile.throttles);
    io.derived("cpu_s", [&] { return profile.split.total(); });
    io.derived("coverage", [&] { return profile.coverage(); });
    io("split_s", profile.split);
    io.derived("ranks", [&] { return FieldIo::written(for_writing(profile.ranks())); });
    io("threads", profile.threads);
    io("frames", profile.frames);
    io("calls", profile.calls);
    for (std::size_t i = 0; io.is_reading() && i < profile.calls.size(); ++i) {
        const Call &call = profile.calls[i];
        if (call.caller < -1 || std::cmp_greater_equal(call.caller, i) ||
            call.frame >= profile.frames.size() || call.own_s < 0)
            io.input()["calls"].refuse("has a call without an earlier caller, a frame or a time");
    }
}

// NOLINTEND(misc-use-anonymous-namespace)

void profile_fields(FieldIo &io, Result &result) {
    if (io.is_reading() ? !io.input()["profile"] : !result.profile) return;
    if (result.groups.empty()) io.input()["profile"].refuse("has no group");
    Profile &profile = result.profile ? *result.profile : result.profile.emplace();
    io("profile", profile);
    io.objects(
        "functions", profile.functions,
        [&](const JsonValue &) -> Function & { return profile.functions.emplace_back(); },
        [&](FieldIo &inner, Function &function) {
            inner("name", function.name);
            inner("object", function.object);
            inner("share", function.share);
            inner("samples", function.samples);
            inner("time_error_s", function.time_error_s);
            category_field(inner, function.category);
            inner.nullable("symbol", function.symbol);
            inner.nullable("path", function.path);
            inner.nullable("file", function.file);
            inner.nullable("line", function.line);
            inner.nullable("threads", function.threads);
            function.total.scope = Scope::function;
            total_field(inner, result.groups[0].figures, function.total);
        });
}

}  // namespace hwtally::cli
