// What any system can use without declaring it: the tick, the log, assets and scratch memory.

#ifndef TICKWRIGHT_CONTEXT_H
#define TICKWRIGHT_CONTEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "macros.h"

/// How far the shard has degraded. Each level keeps the effects of those before it.
typedef enum {
    TW_LEVEL_NORMAL,
    TW_LEVEL_SYSTEM_THROTTLING,
    TW_LEVEL_SCOPE_REDUCTION,
    TW_LEVEL_TICK_RATE_MODULATION,
    TW_LEVEL_PLAYER_SHEDDING,
} tw_level;

/// Which part of a pipeline's work this call is. `index` counts from 0.
typedef struct {
    uint32_t index, count;
} tw_chunk;

/// Ticks that ran before this one.
uint64_t tw_tick(void);
/// Seconds that one tick simulates. To integrate, use the system's `dt`.
float tw_fixed_dt(void);
/// Nanoseconds of wall time that this tick stands for. Pace autosaves and rate limits by it.
uint64_t tw_real_time_ns(void);
/// When the tick began, in microseconds since 1970 UTC.
uint64_t tw_utc_us(void);
tw_level tw_overload_level(void);
/// Intervals from one tick to the next: 1 unless the game is being slowed down.
uint32_t tw_multiplier(void);
tw_chunk tw_this_chunk(void);

/// Zeroed memory, aligned for any type, that lasts until the system returns. Never free it.
void *tw_scratch(size_t count, size_t item_bytes);
/// Like `sprintf`, into scratch memory.
char *tw_format(const char *format, ...) TW__PRINTF(1);

typedef enum { TW_DEBUG, TW_INFO, TW_WARN, TW_ERROR } tw_severity;

/// Writes a line to the host's log, under the system's name and within its rate limit.
void tw_log(tw_severity severity, const char *format, ...) TW__PRINTF(2);

/// Ends the run as a fault, with a `printf` message and this file and line. Its writes are lost.
#define tw_fail(...) tw__fail(TW__HERE, __VA_ARGS__)

/// Bytes of an asset in scratch memory, followed by a zero. `items` is NULL if there is none.
typedef struct {
    size_t length;
    const char *items;
} tw_asset;

/// A whole file from `assets/` beside the plugins. Names use `/`.
tw_asset tw_read_asset(const char *name);
/// Gives fewer than `length` bytes where the asset ends.
tw_asset tw_read_asset_range(const char *name, uint64_t offset, uint32_t length);
/// In bytes, or -1 if there is no such asset.
int64_t tw_asset_size(const char *name);

_Noreturn void tw__fail(const char *file, unsigned line, const char *format, ...) TW__PRINTF(3);

#endif
