// The Tickwright SDK for C. Include this header alone.
//
// Names that begin with `tw__` or `TW__` are the SDK's own, and can change in any release.

#ifndef TICKWRIGHT_H
#define TICKWRIGHT_H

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

#endif
