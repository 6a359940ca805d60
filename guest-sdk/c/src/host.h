// The imports of `tickwright:plugin`, as the component model lowers them to core functions.
//
// A string or list is a pointer and a length. A result of more than one word comes back through a
// last argument, and its lists are in scratch memory. Making the component checks each signature
// against the WIT.

#ifndef TICKWRIGHT_HOST_H
#define TICKWRIGHT_HOST_H

#include <string.h>

#include "../tickwright/world.h"

#define HOST(interface, name)                                                                      \
    __attribute__((import_module("tickwright:plugin/" interface "@1.0.0"), import_name(name)))
#define VIEW(name) HOST("declarations", "[method]view." name)
#define SYSTEM(name) HOST("declarations", "[method]system." name)

// A C string as two arguments.
#define STRING(text) text, strlen(text)

typedef uint32_t host_view, host_system, host_port;

typedef struct {
    void *items;
    size_t length;
} host_list;

typedef struct {
    bool present;
    host_list list;
} host_optional_list;

typedef struct {
    bool present;
    uint64_t value;
} host_optional_u64;

typedef struct {
    host_list found, rows;
} host_found;

typedef struct {
    uint8_t kind;
    host_list bytes;
} host_fetched;

enum { HOST_MISSING, HOST_ROW, HOST_BLOCK };
enum { HOST_PASS, HOST_DROP };

typedef struct {
    host_list ends, entities, offsets, rows;
} host_neighbourhoods;

typedef struct {
    host_list entities, rows;
} host_matches;

typedef struct {
    host_list entities, despawned, rows;
} host_removals;

typedef struct {
    uint32_t count;
    host_list rows;
} host_events;

HOST("declarations", "[constructor]view")
host_view tw__host_new_view(uint32_t, const char *, size_t, size_t);
HOST("declarations", "[resource-drop]view") void tw__host_drop_view(host_view);
VIEW("define")
void tw__host_define(host_view, const char *, size_t, const char *, size_t, size_t, const void *,
                     size_t);
VIEW("require")
void tw__host_require(host_view, const char *, size_t, const char *, size_t, size_t);
VIEW("renamed-from")
void tw__host_renamed_from(host_view, const char *, size_t, const char *, size_t);
VIEW("require-name") void tw__host_require_name(host_view);
VIEW("replicate") void tw__host_replicate(host_view, const char *, size_t, uint32_t);
VIEW("precision") void tw__host_precision(host_view, const char *, size_t, double);
VIEW("importance") void tw__host_importance(host_view, double);
VIEW("about") void tw__host_about(host_view, const char *, size_t);
VIEW("from-clients") void tw__host_from_clients(host_view);
VIEW("persist") void tw__host_persist(host_view);
VIEW("durable") void tw__host_durable(host_view);
VIEW("index") void tw__host_index_field(host_view, const char *, size_t, bool);
VIEW("allow-hooks") void tw__host_allow_hooks(host_view, uint32_t, uint32_t);

HOST("declarations", "[constructor]system") host_system tw__host_new_system(const char *, size_t);
HOST("declarations", "[resource-drop]system") void tw__host_drop_system(host_system);
SYSTEM("source")
void tw__host_source(host_system, const char *, size_t, uint32_t, const char *, size_t);
SYSTEM("priority") void tw__host_priority(host_system, uint32_t);
SYSTEM("can-shed") void tw__host_can_shed(host_system);
SYSTEM("tick-divisor") void tw__host_tick_divisor(host_system, uint32_t);
SYSTEM("throttled-tick-divisor") void tw__host_throttled_tick_divisor(host_system, uint32_t);
SYSTEM("tick-offset") void tw__host_tick_offset(host_system, uint32_t);
SYSTEM("entity-budget") void tw__host_entity_budget(host_system, uint32_t);
SYSTEM("deferral") void tw__host_deferral(host_system, uint32_t);
SYSTEM("startup") void tw__host_startup(host_system);
SYSTEM("migration") void tw__host_migration(host_system);
SYSTEM("validator") void tw__host_validator(host_system);
SYSTEM("fuel-budget") void tw__host_fuel_budget(host_system, uint64_t);
SYSTEM("parallel") void tw__host_parallel(host_system);
SYSTEM("chunks-per-worker") void tw__host_chunks_per_worker(host_system, double);
SYSTEM("min-chunk-size") void tw__host_min_chunk_size(host_system, uint32_t);
SYSTEM("pipeline") void tw__host_pipeline(host_system, uint32_t);
SYSTEM("predicate") void tw__host_predicate(host_system);
SYSTEM("tier") void tw__host_tier(host_system, uint32_t);
SYSTEM("cell-amortize") void tw__host_cell_amortize(host_system, uint32_t);
SYSTEM("checkerboard") void tw__host_checkerboard(host_system);
SYSTEM("realm") void tw__host_realm(host_system, const char *, size_t);
SYSTEM("realm-rate") void tw__host_realm_rate(host_system, uint32_t);
SYSTEM("phase") void tw__host_phase(host_system, const char *, size_t);
SYSTEM("after") void tw__host_after(host_system, const char *, size_t);
SYSTEM("before") void tw__host_before(host_system, const char *, size_t);
SYSTEM("requires") void tw__host_requires(host_system, const char *, size_t);

SYSTEM("entities") host_port tw__host_entities(host_system);
SYSTEM("column") host_port tw__host_column(host_system, host_view, uint32_t, bool);
SYSTEM("with") host_port tw__host_with(host_system, host_view);
SYSTEM("without") host_port tw__host_without(host_system, host_view);
SYSTEM("changed") host_port tw__host_changed(host_system, host_view);
SYSTEM("counts") host_port tw__host_counts(host_system);
SYSTEM("all") host_port tw__host_all(host_system, uint32_t);
SYSTEM("index") host_port tw__host_index(host_system, host_view, const char *, size_t);
SYSTEM("nearby") host_port tw__host_nearby(host_system, host_view, uint32_t);
SYSTEM("lookup") host_port tw__host_lookup(host_system, host_view, uint32_t);
SYSTEM("shared-resource") host_port tw__host_shared_resource(host_system, host_view, uint32_t);
SYSTEM("private-resource") host_port tw__host_private_resource(host_system, host_view);
SYSTEM("settings") host_port tw__host_settings(host_system, host_view);
SYSTEM("consumes") host_port tw__host_consumes(host_system, host_view, uint32_t);
SYSTEM("emits") host_port tw__host_emits(host_system, host_view);
SYSTEM("hooks") host_port tw__host_hooks(host_system, host_view);
SYSTEM("removed") host_port tw__host_removed(host_system, host_view, uint32_t);
SYSTEM("timers") host_port tw__host_timers(host_system, host_view);
SYSTEM("spawns") host_port tw__host_spawns(host_system, const host_view *, size_t);
SYSTEM("inserts") host_port tw__host_inserts(host_system, host_view);
SYSTEM("removes") host_port tw__host_removes(host_system, host_view);
SYSTEM("despawns") host_port tw__host_despawns(host_system);
SYSTEM("messages") host_port tw__host_messages(host_system);
SYSTEM("door") host_port tw__host_door(host_system);
SYSTEM("asks") host_port tw__host_asks(host_system, const char *, size_t);

HOST("context", "tick") uint64_t tw__host_tick(void);
HOST("context", "fixed-dt") float tw__host_fixed_dt(void);
HOST("context", "real-time-ns") uint64_t tw__host_real_time_ns(void);
HOST("context", "utc-us") uint64_t tw__host_utc_us(void);
HOST("context", "overload-level") uint32_t tw__host_overload_level(void);
HOST("context", "multiplier") uint32_t tw__host_multiplier(void);
HOST("context", "chunk") void tw__host_chunk(uint32_t[2]);
HOST("context", "random-seed") uint64_t tw__host_random_seed(void);

HOST("data", "entities") void tw__host_read_entities(host_port, host_list *);
HOST("data", "read-column") void tw__host_read_column(host_port, host_optional_list *);
HOST("data", "write-column") void tw__host_write_column(host_port, const void *, size_t);
HOST("data", "count") uint32_t tw__host_count(host_port);
HOST("data", "presence") void tw__host_presence(host_port, host_list *);
HOST("data", "get") void tw__host_get(host_port, const tw_entity *, size_t, host_found *);
HOST("data", "set")
uint32_t tw__host_set(host_port, const tw_entity *, size_t, const void *, size_t);
HOST("data", "read-value") void tw__host_read_value(host_port, host_list *);
HOST("data", "write-value") void tw__host_write_value(host_port, const void *, size_t);

HOST("cache", "fetch") void tw__host_fetch(host_port, tw_entity, host_fetched *);
HOST("cache", "is-valid") bool tw__host_is_valid(host_port);
HOST("cache", "count-reads") void tw__host_count_reads(host_port, uint32_t);

HOST("indexes", "find")
void tw__host_index_find(host_port, const void *, size_t, const void *, size_t, bool, uint32_t,
                         host_matches *);
HOST("indexes", "get") tw_entity tw__host_index_get(host_port, const void *, size_t);

HOST("space", "around")
void tw__host_around(host_port, const tw_entity *, size_t, double, uint32_t, host_neighbourhoods *);
HOST("space", "near")
void tw__host_near(host_port, tw_entity, const tw_point *, size_t, double, uint32_t,
                   host_neighbourhoods *);

HOST("events", "take") void tw__host_take(host_port, host_events *);
HOST("events", "peek") void tw__host_peek(host_port, host_events *);
HOST("events", "dropped") uint64_t tw__host_dropped(host_port);
HOST("events", "emit") void tw__host_emit(host_port, size_t, const void *, size_t);
HOST("events", "revise")
void tw__host_revise(host_port, const void *, size_t, const bool *, size_t);
HOST("events", "take-removed") void tw__host_take_removed(host_port, host_removals *);

HOST("timers", "start") tw_entity tw__host_start_timer(host_port, double, const void *, size_t);
HOST("timers", "cancel") void tw__host_cancel_timer(host_port, tw_entity);

HOST("commands", "spawn")
void tw__host_spawn(host_port, size_t, const void *, size_t, tw_spawned *);
HOST("commands", "insert")
void tw__host_insert(host_port, const tw_entity *, size_t, const void *, size_t);
HOST("commands", "remove") void tw__host_remove(host_port, const tw_entity *, size_t);
HOST("commands", "despawn") void tw__host_despawn(host_port, const tw_entity *, size_t);
HOST("commands", "submit") void tw__host_submit(const void *, size_t);
HOST("commands", "next-ids") void tw__host_next_ids(tw_spawned *);

HOST("players", "send")
void tw__host_send(host_port, const tw_entity *, size_t, const void *, size_t);
HOST("players", "broadcast") void tw__host_broadcast(host_port, const void *, size_t);
HOST("players", "kick") void tw__host_kick(host_port, tw_entity, const char *, size_t);
HOST("players", "block-drain") void tw__host_block_drain(host_port, tw_entity, bool);
HOST("players", "transfer")
void tw__host_transfer(host_port, tw_entity, const char *, size_t, const char *, size_t);

HOST("services", "ask")
uint64_t tw__host_ask(host_port, const char *, size_t, const char *, size_t, const void *, size_t,
                      tw_entity, uint32_t);

HOST("assets", "size") void tw__host_asset_size(const char *, size_t, host_optional_u64 *);
HOST("assets", "read")
void tw__host_read_asset(const char *, size_t, uint64_t, uint32_t, host_optional_list *);

HOST("logging", "log") void tw__host_log(uint32_t, const char *, size_t);
HOST("logging", "fail") void tw__host_fail(const char *, size_t);

#endif
