// The tick and assets.

#include "runtime.h"

uint64_t tw_tick(void) { return tw__host_tick(); }
float tw_fixed_dt(void) { return tw__host_fixed_dt(); }
uint64_t tw_real_time_ns(void) { return tw__host_real_time_ns(); }
uint64_t tw_utc_us(void) { return tw__host_utc_us(); }
tw_level tw_overload_level(void) { return (tw_level)tw__host_overload_level(); }
uint32_t tw_multiplier(void) { return tw__host_multiplier(); }

tw_chunk tw_this_chunk(void) {
    uint32_t chunk[2];
    tw__host_chunk(chunk);
    return (tw_chunk){.index = chunk[0], .count = chunk[1]};
}

int64_t tw_asset_size(const char *name) {
    host_optional_u64 size;
    tw__host_asset_size(STRING(name), &size);
    return size.present ? (int64_t)size.value : -1;
}

tw_asset tw_read_asset_range(const char *name, uint64_t offset, uint32_t length) {
    host_optional_list read;
    tw__host_read_asset(STRING(name), offset, length, &read);
    if (!read.present) return (tw_asset){0, NULL};
    if (read.list.length == 0) return (tw_asset){0, ""};
    char *bytes = read.list.items;
    bytes[read.list.length] = '\0';
    return (tw_asset){read.list.length, bytes};
}

tw_asset tw_read_asset(const char *name) { return tw_read_asset_range(name, 0, UINT32_MAX); }
