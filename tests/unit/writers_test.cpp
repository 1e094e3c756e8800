// The model of a report, and what each writer makes of it.
#include <gmock/gmock.h>

#include "client/cli/render/writers/csv.hpp"
#include "client/cli/render/writers/html.hpp"
#include "client/cli/render/writers/text.hpp"

namespace hwtally::cli {
namespace {

using testing::HasSubstr;
using testing::Not;

std::size_t occurrences(const std::string &text, const std::string &part) {
    std::size_t count = 0;
    for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
    return count;
}

TEST(Cells, NumbersHaveFourDigitsOrCommas) {
    for (const auto &[number, text] : {std::pair{0.0, "0"},
                                       {0.8, "0.8000"},
                                       {12.345678, "12.35"},
                                       {1234.5678, "1,235"},
                                       {-1e6, "-1,000,000"},
                                       {2.5e-5, "0.00002500"},
                                       {2.5e-7, "2.500e-07"}})
        EXPECT_EQ(readable(number), text);
    EXPECT_EQ(brief(999.6), "1k");
    EXPECT_EQ(brief(2.345e9), "2.35G");
}

TEST(Cells, AValueThatWasNotCountedAllTheTimeSaysSo) {
    Footnotes footnotes;
    EXPECT_EQ(footnotes.cell({4000, 0.25, "", true}), "at least 4,000 (25%)");
    EXPECT_EQ(footnotes.cell({4000, 1, "", true}), "at least 4,000");
    EXPECT_THAT(footnotes.take_lines(), testing::IsEmpty());
    EXPECT_EQ(footnotes.cell({4000, 0.999}), "~4,000 (99%)");
    EXPECT_EQ(footnotes.cell({4000, 0.001}), "~4,000 (<1%)");
    EXPECT_THAT(footnotes.take_lines(), testing::ElementsAre(testing::StartsWith("~ An estimate")));
}

TEST(Writers, TextHasEachPartInItsPlace) {
    const View view = [](Report &report) {
        report.facts({{"Host", "node17"}, {"Job", ""}, {"Elapsed", "2 s"}});
        report.warning("too warm");
        report.note("read on");
        report.section("Group A", "flops");
        report.table({{"Event", "Value"}, {"cycles", report.cell(Value::missing("no PMU"))}});
        report.table({{"Only", "names"}});
        report.chart(Plot{"unseen"});
        report.tree({"Regions", {"Region", "Calls", ""}, {{{"a", "1", ""}, 0}, {{"b", "20", "short"}, 1}}});
    };
    EXPECT_EQ(as_text(view), R"(Host     node17
Elapsed  2 s

Group A: flops
  Event     Value
  cycles  n/a [1]

  Region  Calls
  a           1
    b        20  short

[1] no PMU
Note: read on
Warning: too warm
)");
}

TEST(Writers, AFootnoteHasOneNumberInAllSections) {
    const View view = [](Report &report) {
        for (const char *reason : {"no PMU", "no right", "no PMU"}) {
            report.section("Group");
            report.table({{"Value"}, {report.cell(Value::missing(reason))}});
        }
    };
    for (const std::string &report : {as_text(view), as_page(view)}) {
        EXPECT_EQ(occurrences(report, "n/a [1]"), 2);
        EXPECT_EQ(occurrences(report, "[1] no"), 1);
        EXPECT_THAT(report, HasSubstr("[1] no PMU"));
        EXPECT_THAT(report, HasSubstr("[2] no right"));
    }
}

TEST(Writers, AFoldThatIsNotShownLeavesNoFootnote) {
    const View view = [](Report &report) {
        report.fold("More", [&] { report.paragraph(report.cell(Value::missing("no PMU"))); });
    };
    EXPECT_EQ(as_text(view), "");
    EXPECT_EQ(as_text(view, true), "\n  More\n  n/a [1]\n\n[1] no PMU\n");
    EXPECT_THAT(as_page(view), HasSubstr("<details><summary>More</summary>"));
}

TEST(Writers, ColumnsAreAsWideAsATerminalShowsThem) {
    EXPECT_EQ(aligned({{"求解", "1"}, {"e\u0301", "2"}, {"\x1b", "3"}}),
              "求解  1\ne\u0301     2\n\\x1b  3\n");
}

TEST(Writers, UsersTextStaysTextInEveryPart) {
    const std::string name = "\"'><img>\x1b[2J\xc2\x9b";
    const View view = [&](Report &report) {
        report.title(name, name);
        report.section(name, name);
        report.heading(name);
        report.paragraph(name);
        report.preformatted(name);
        report.facts({{name, name}});
        report.table({{name}, {report.footnote(name, name)}, {name}});
        report.tree({name, {name, name}, {{{name, name}, 0, 1, 1, name, [] {}}}, {name}});
        report.fold(name, [] {});
        report.note(name);
        report.warning(name);
        const HeatCell cell{name, name, Value::missing(name), {name}, name};
        report.chart(Plot{name, {name}, {name}, {}, {{name, {{1, 1, name, name}}}}, {{1, name}}});
        report.chart(Plot{.title = name, .if_empty = name});
        report.chart(HeatMaps{{name, {cell}, name}});
        report.chart(Layout{{cell}});
        report.chart(HeatTable{{{name, name}, {name, name}}, {{{1, 1}}}});
        report.chart(PairedBars{name, name, {{name, 1, 2, name}}});
    };
    for (const std::string &report : {as_text(view, true), as_page(view), csv_line({name})}) {
        EXPECT_THAT(report, HasSubstr("[2J"));
        EXPECT_THAT(report, Not(HasSubstr("\x1b")));
        EXPECT_THAT(report, Not(HasSubstr("\xc2\x9b")));
    }
    EXPECT_THAT(as_page(view), Not(HasSubstr("<img")));
    EXPECT_THAT(as_page(view), Not(HasSubstr("\"'")));
}

TEST(Writers, CsvQuotesWhatItMustAndDisarmsFormulas) {
    EXPECT_EQ(csv_line({"a", "b,c", "say \"d\"", " e", "=1+1", "-1.5", "-x", "f\ng"}),
              "a,\"b,c\",\"say \"\"d\"\"\",\" e\",'=1+1,-1.5,'-x,\"f\ng\"\n");
}

TEST(Writers, PlotsInARowShareAGrid) {
    const Plot plot{"", {}, {}, Plot::Size::small, {{"", {{1, 1}}}}};
    const std::string page = as_page([&](Report &report) {
        report.chart(plot);
        report.chart(plot);
        report.heading("Others");
        report.chart(plot);
    });
    EXPECT_EQ(occurrences(page, "<figure>"), 3);
    EXPECT_EQ(occurrences(page, "<div class=plots>"), 2);
    EXPECT_EQ(occurrences(page, "<div"), occurrences(page, "</div>"));
}

TEST(Writers, APageOpensOnlyTheLongestRowsOfATree) {
    std::vector<int> opened;
    Tree tree{"Regions", {"Region", ""}};
    for (int i = 0; i < 600; ++i)
        tree.rows.push_back({{"r", ""}, 0, i * 1.0, 0, "", [&, i] { opened.push_back(i); }});
    EXPECT_THAT(as_page([&](Report &report) { report.tree(tree); }),
                HasSubstr("Of 600 rows, the longest 500"));
    ASSERT_EQ(opened.size(), 500);
    EXPECT_EQ(opened.front(), 100);
}

}  // namespace
}  // namespace hwtally::cli
