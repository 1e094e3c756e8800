// The library headers of the unit tests.
#pragma once

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "cmake/precompiled/client.hpp"
