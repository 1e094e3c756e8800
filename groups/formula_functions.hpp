// The operators and functions that formulas can use.
#pragma once

#include <span>
#include <string_view>

#include "groups/formula.hpp"

namespace hwtally {

struct FormulaFunction {
    std::string_view name;
    Formula::Operation operation;
    bool takes_list = false;  // one or more arguments, instead of exactly one
};

std::span<const FormulaFunction> formula_functions();
// symbol is one of + - * / % ^.
Formula::Operation binary_operation(char symbol);
double negation(std::span<const double> operands);

}  // namespace hwtally
