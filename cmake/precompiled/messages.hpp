// The library headers of the code that protoc generates.
#pragma once

#include <google/protobuf/extension_set.h>
#include <google/protobuf/generated_message_reflection.h>
#include <google/protobuf/message.h>

#include "cmake/precompiled/standard.hpp"
