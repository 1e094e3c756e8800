#include "daemon/planning/recipes.hpp"

#include <algorithm>

#include "common/error.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "groups/likwid_counter.hpp"

namespace hwtally::daemon {
namespace {

template <typename List>
void append(List &list, const List &more) {
    list.insert(list.end(), more.begin(), more.end());
}

class RecipeChooser {
  public:
    RecipeChooser(const Processor &processor, RecipeConditions conditions)
        : processor_(processor), conditions_(std::move(conditions)) {}

    Quantity operator()(const std::string &name) {
        std::vector<Quantity> of_kinds;
        for (const auto &kind : processor_.kinds) of_kinds.push_back(choose(kind->type(), name, 0));
        return sum_over_kinds(of_kinds);
    }

  private:
    Quantity choose(const CpuType &type, const std::string &written, int depth) {
        constexpr int deepest = 16;
        const std::string name = likwid_event_name(written);  // in capitals
        const auto recipes = type.quantities.find(name);
        if (recipes == type.quantities.end()) {
            const auto names = processor_.quantity_names();
            if (names.contains(name)) return {};
            const auto nearest = nearest_names(name, {names.begin(), names.end()});
            throw Error(Fault::invalid, "unknown quantity " + in_quotes("$" + written),
                        nearest.empty() ? "docs/describing-cpus.md lists the quantities"
                                        : "did you mean " + joined(nearest, " or ") + "?");
        }
        if (depth > deepest) {
            throw Error(Fault::invalid, formatted("${} of {} is defined by itself", name, type.name),
                        "mend the site's file");
        }

        Quantity best;
        Drawback lowest = Drawback::absent;
        for (const Recipe &recipe : recipes->second) {
            if (!conditions_.holds(recipe.when)) continue;
            Quantity quantity = spelled_out(type, recipe, depth);
            const Drawback drawback = drawback_of(quantity);
            if (drawback < lowest || (lowest == Drawback::absent && quantity.words.empty()))
                best = std::move(quantity);
            lowest = std::min(lowest, drawback);
            if (lowest == Drawback::none) break;
        }
        return best;
    }

    Quantity spelled_out(const CpuType &type, const Recipe &recipe, int depth) {
        Quantity quantity;
        if (!recipe.note.empty()) quantity.notes.push_back(recipe.note);
        for (const auto word : words(recipe.formula)) {
            if (!word.starts_with('$')) {
                quantity.words.emplace_back(word);
                continue;
            }
            Quantity part = choose(type, std::string(word.substr(1)), depth + 1);
            if (part.words.empty()) return part;
            const bool needs_brackets = part.words.size() > 1 && word != trimmed(recipe.formula);
            if (needs_brackets) quantity.words.emplace_back("(");
            append(quantity.words, part.words);
            if (needs_brackets) quantity.words.emplace_back(")");
            append(quantity.notes, part.notes);
        }
        return quantity;
    }

    Drawback drawback_of(const Quantity &quantity) {
        Drawback highest = quantity.words.empty() ? Drawback::absent : Drawback::none;
        for (const std::string &word : quantity.words) {
            if (highest > Drawback::refused || !names_an_event(word)) continue;
            if (!drawbacks_.contains(word)) drawbacks_.emplace(word, conditions_.drawback_of(word));
            highest = std::max(highest, drawbacks_.at(word));
        }
        return highest;
    }

    // An event's plain name stands for it on every kind of core, and gives no value if the target ran on a
    // kind that lacks it. So a formula needs the PMUs' names only where the kinds count in different ways.
    Quantity sum_over_kinds(const std::vector<Quantity> &of_kinds) const {
        const auto has_it = [](const Quantity &quantity) { return !quantity.words.empty(); };
        const auto first = std::ranges::find_if(of_kinds, has_it);
        if (first == of_kinds.end()) return of_kinds.front();
        if (std::ranges::all_of(of_kinds,
                                [&](const auto &q) { return !has_it(q) || q.words == first->words; }))
            return *first;
        if (!std::ranges::all_of(of_kinds, has_it)) return *std::ranges::find_if_not(of_kinds, has_it);

        Quantity sum;
        for (std::size_t k = 0; k < of_kinds.size(); ++k) {
            if (k > 0) sum.words.emplace_back("+");
            for (const std::string &word : of_kinds[k].words) {
                const bool is_plain = names_an_event(word) && !contains(word, "/");
                sum.words.push_back(is_plain ? formatted("{}/{}/", processor_.kinds[k]->pmu()->name, word)
                                             : word);
            }
            append(sum.notes, of_kinds[k].notes);
        }
        return sum;
    }

    const Processor &processor_;
    RecipeConditions conditions_;
    std::map<std::string, Drawback> drawbacks_;
};

}  // namespace

QuantityLookup quantities_of(const Processor &processor, RecipeConditions conditions) {
    return RecipeChooser(processor, std::move(conditions));
}

}  // namespace hwtally::daemon
