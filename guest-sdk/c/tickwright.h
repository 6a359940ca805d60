// The Tickwright SDK for C and C++. Include this header alone.
//
// Names that begin with `tw__` or `TW__` are the SDK's own, and can change in any release.

#ifndef TICKWRIGHT_H
#define TICKWRIGHT_H

#ifdef __cplusplus
// Options are given as in C, in any order and with most left out.
#pragma clang diagnostic ignored "-Wc99-designator"
#pragma clang diagnostic ignored "-Wmissing-field-initializers"
#pragma clang diagnostic ignored "-Wreorder-init-list"
// These warn of differences from C that `cpp.h` has removed.
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wextern-c-compat"
#pragma clang diagnostic ignored "-Wreturn-type-c-linkage"
extern "C" {
#endif

#include "tickwright/access.h"
#include "tickwright/builtin.h"
#include "tickwright/commands.h"
#include "tickwright/composite.h"
#include "tickwright/context.h"
#include "tickwright/data.h"
#include "tickwright/fields.h"
#include "tickwright/index.h"
#include "tickwright/players.h"
#include "tickwright/random.h"
#include "tickwright/sets.h"
#include "tickwright/system.h"
#include "tickwright/world.h"

#ifdef __cplusplus
}
#pragma clang diagnostic pop
#endif

#endif
