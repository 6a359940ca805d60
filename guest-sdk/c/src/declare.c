// Tells the host of systems.

#include <math.h>

#include "runtime.h"

// A number that the author did not give, since 0 is a value that they may mean.
#define UNSET INT64_MIN

static void declare_bundle(host_system system, const tw__type *const *bundle) {
    size_t count = 0;
    while (bundle[count]) count++;
    host_view *views = tw_scratch(count, sizeof *views);
    for (size_t i = 0; i < count; i++) views[i] = tw__describe(bundle[i], NULL);
    tw__host_spawns(system, views, count);
    for (size_t i = 0; i < count; i++) tw__host_drop_view(views[i]);
}

static void declare_access(host_system system, const tw__access *access) {
    const char *field = access->member;
    host_view view = access->type ? tw__describe(access->type, field ? &field : NULL) : 0;
    switch (access->usage) {
    case TW__END:
    case TW__NOTHING:
    case TW__PRESENCE:
    case TW__RANDOM: break;
    case TW__PREDICATE: tw__host_predicate(system); break;
    case TW__CHUNK_COUNT: tw__host_pipeline(system, 0); break;
    case TW__ENTITIES: tw__host_entities(system); break;
    case TW__COLUMN: tw__host_column(system, view, access->mode, access->optional); break;
    case TW__WITH: tw__host_with(system, view); break;
    case TW__WITHOUT: tw__host_without(system, view); break;
    case TW__CHANGED: tw__host_changed(system, view); break;
    case TW__COUNTS: tw__host_counts(system); break;
    case TW__ALL: tw__host_all(system, access->parts); break;
    case TW__INDEX: tw__host_index(system, view, STRING(field)); break;
    case TW__LOOKUP: tw__host_lookup(system, view, access->mode); break;
    case TW__NEARBY: tw__host_nearby(system, view, access->mode); break;
    case TW__SHARED: tw__host_shared_resource(system, view, access->mode); break;
    case TW__PRIVATE: tw__host_private_resource(system, view); break;
    case TW__CONFIG: tw__host_settings(system, view); break;
    case TW__CONSUMES: tw__host_consumes(system, view, access->limit); break;
    case TW__EMITS: tw__host_emits(system, view); break;
    case TW__TIMERS: tw__host_timers(system, view); break;
    case TW__HOOK: tw__host_hooks(system, view); break;
    case TW__REMOVALS: tw__host_removed(system, view, access->limit); break;
    case TW__SPAWNS: declare_bundle(system, access->bundle); break;
    case TW__INSERTS: tw__host_inserts(system, view); break;
    case TW__REMOVES: tw__host_removes(system, view); break;
    case TW__DESPAWNS: tw__host_despawns(system); break;
    case TW__MESSAGES: tw__host_messages(system); break;
    case TW__DOOR: tw__host_door(system); break;
    case TW__ASKS: tw__host_asks(system, STRING(access->service)); break;
    }
    if (access->type) tw__host_drop_view(view);
}

// Whether there is a query that has filters alone.
static bool only_counts(const tw__access *accesses) {
    bool has_filter = false;
    uint32_t parts_left = 0;
    for (const tw__access *access = accesses; access->usage != TW__END; access++) {
        if (access->usage < TW__ENTITIES) continue;
        if (parts_left > 0) {
            parts_left--;
            continue;
        }
        switch (access->usage) {
        case TW__ALL: parts_left = access->parts; break;
        case TW__ENTITIES:
        case TW__COLUMN: return false;
        case TW__WITH:
        case TW__WITHOUT:
        case TW__CHANGED: has_filter = true; break;
        default: break;
        }
    }
    return has_filter;
}

// Whether a number was given. It fails if the host's type for it would cut it.
static bool is_given(const tw__system *system, const char *option, int64_t value, int64_t lowest,
                     int64_t highest) {
    if (value != UNSET && (value < lowest || value > highest)) {
        tw__fail(system->file, system->line, "`.%s` of the system `%s` cannot be %lld", option,
                 system->function, (long long)value);
    }
    return value != UNSET;
}

static void declare_numbers(host_system handle, const tw__system *system,
                            const tw_system_options *options) {
#define PASS_ON(option)                                                                            \
    if (is_given(system, #option, options->option, 0, UINT32_MAX))                                 \
    tw__host_##option(handle, (uint32_t)options->option)
    PASS_ON(tick_divisor);
    PASS_ON(throttled_tick_divisor);
    PASS_ON(tick_offset);
    PASS_ON(entity_budget);
    PASS_ON(min_chunk_size);
    PASS_ON(cell_amortize);
#undef PASS_ON
    if (is_given(system, "fuel_budget", options->fuel_budget, 0, INT64_MAX)) {
        tw__host_fuel_budget(handle, (uint64_t)options->fuel_budget);
    }
    if (is_given(system, "chunks", options->chunks, 1, UINT32_MAX)) {
        tw__host_pipeline(handle, (uint32_t)options->chunks);
    }
    if (!isnan(options->chunks_per_worker)) {
        tw__host_chunks_per_worker(handle, options->chunks_per_worker);
    }
    for (uint32_t tier = 0, tiers = options->tiers; tiers != 0; tier++, tiers >>= 1) {
        if (tiers & 1) tw__host_tier(handle, tier);
    }
}

static void declare_names(host_system system, const char *names,
                          void (*declare)(host_system, const char *, size_t)) {
    for (tw__string name; (name = tw__next_name(&names)).length > 0;) {
        declare(system, name.items, name.length);
    }
}

static void declare_choices(host_system system, const tw_system_options *options) {
    if (options->priority != TW_NORMAL) tw__host_priority(system, options->priority);
    if (options->deferral != TW_ROUND_ROBIN) tw__host_deferral(system, options->deferral);
    if (options->realm_rate != TW_FOLLOW_REALM) tw__host_realm_rate(system, options->realm_rate);
    if (options->can_shed) tw__host_can_shed(system);
    if (options->startup) tw__host_startup(system);
    if (options->migration) tw__host_migration(system);
    if (options->validator) tw__host_validator(system);
    if (options->parallel) tw__host_parallel(system);
    if (options->checkerboard) tw__host_checkerboard(system);
    if (options->phase) tw__host_phase(system, STRING(options->phase));
    declare_names(system, options->realms, tw__host_realm);
    declare_names(system, options->after, tw__host_after);
    declare_names(system, options->before, tw__host_before);
    declare_names(system, options->requires, tw__host_requires);
}

void tw__declare_system(const tw__system *system) {
    tw_system_options options = {
        .name = system->function,
        .priority = TW_NORMAL,
        .tick_divisor = UNSET,
        .throttled_tick_divisor = UNSET,
        .tick_offset = UNSET,
        .entity_budget = UNSET,
        .fuel_budget = UNSET,
        .chunks_per_worker = NAN,
        .min_chunk_size = UNSET,
        .chunks = UNSET,
        .cell_amortize = UNSET,
    };
    system->configure(&options);

    host_system handle = tw__host_new_system(STRING(options.name));
    tw__host_source(handle, STRING(system->file), system->line, STRING(system->function));
    declare_choices(handle, &options);
    declare_numbers(handle, system, &options);
    unsigned chunk_counts = options.chunks != UNSET;
    for (const tw__access *access = system->accesses; access->usage != TW__END; access++) {
        if (access->usage == TW__CHUNK_COUNT && ++chunk_counts > 1) {
            tw__fail(system->file, system->line,
                     "the system `%s` gives its chunks twice; keep one `.chunks` or `TW_CHUNKS`",
                     system->function);
        }
        declare_access(handle, access);
    }
    // It comes last, so that the other ports keep their numbers.
    if (only_counts(system->accesses)) tw__host_counts(handle);
    tw__host_drop_system(handle);
}
