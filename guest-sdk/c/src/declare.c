// Tells the host of systems and their data.

#include <math.h>

#include "runtime.h"

// A number that the author did not give, since 0 is a value that they may mean.
#define UNSET INT64_MIN

struct tw__view {
    host_view handle;
    const tw__type *type;
    const char *defaults;
    bool all_required;
};

// Takes the next from a list of names that commas or spaces separate. It is empty at the end.
static tw__string next_name(const char **names) {
    if (!*names) return (tw__string){NULL, 0};
    const char *start = *names + strspn(*names, ", ");
    size_t length = strcspn(start, ", ");
    *names = start + length;
    return (tw__string){(char *)start, length};
}

static const char *spell(const tw__field *field) {
    const char *text = field->spelling;
    const size_t *bound = field->bounds;
    for (const char *gap; (gap = strchr(text, '#'));) {
        text = tw_format("%.*s%zu%s", (int)(gap - text), text, *bound++, gap + 1);
    }
    return text;
}

static bool is_zero(const char *bytes, size_t length) {
    while (length > 0 && bytes[length - 1] == 0) length--;
    return length == 0;
}

static void replicate(const tw__view *view, const char *field, tw_audience audience) {
    if (audience) tw__host_replicate(view->handle, STRING(field), audience - TW_TO_NOBODY);
}

void tw__describe_options(tw__view *view, tw_data_options options) {
    view->all_required = options.required;
    if (options.required) tw__host_require_name(view->handle);
    replicate(view, "", options.replicate);
}

void tw__describe_field(tw__view *view, const tw__field *field) {
    const char *name = field->options.name ? field->options.name : field->member;
    const char *type = spell(field), *initial = view->defaults + field->offset;
    size_t initial_bytes = is_zero(initial, field->bytes) ? 0 : field->bytes;
    if (!view->all_required && !field->options.required) {
        tw__host_define(view->handle, STRING(name), STRING(type), field->offset, initial,
                        initial_bytes);
    } else if (initial_bytes == 0) {
        tw__host_require(view->handle, STRING(name), STRING(type), field->offset);
    } else {
        tw__fail_with(tw_format("the field `%s` of `%s` is required, so it takes its default from "
                                "whoever defines it; remove `.initial`",
                                name, view->type->name));
    }
    const char *formers = field->options.was;
    for (tw__string former; (former = next_name(&formers)).length > 0;) {
        tw__host_renamed_from(view->handle, STRING(name), former.items, former.length);
    }
    replicate(view, name, field->options.replicate);
}

static host_view describe(const tw__type *type) {
    tw__mark mark = tw__mark_scratch();
    char *defaults = tw__allocate(type->row_bytes);
    type->fill_defaults(defaults);
    host_view handle = tw__host_new_view(type->kind, STRING(type->name), type->row_bytes);
    type->describe(&(tw__view){.handle = handle, .type = type, .defaults = defaults});
    tw__release_scratch(mark);
    return handle;
}

static void declare_bundle(host_system system, const tw__type *const *bundle) {
    size_t count = 0;
    while (bundle[count]) count++;
    host_view *views = tw_scratch(count, sizeof *views);
    for (size_t i = 0; i < count; i++) views[i] = describe(bundle[i]);
    tw__host_spawns(system, views, count);
    for (size_t i = 0; i < count; i++) tw__host_drop_view(views[i]);
}

static void declare_access(host_system system, const tw__access *access) {
    host_view view = access->type ? describe(access->type) : 0;
    switch (access->usage) {
    case TW__END:
    case TW__RANDOM: break;
    case TW__PREDICATE: tw__host_predicate(system); break;
    case TW__CHUNK_COUNT: tw__host_pipeline(system, 0); break;
    case TW__ENTITIES: tw__host_entities(system); break;
    case TW__COLUMN: tw__host_column(system, view, access->mode, access->optional); break;
    case TW__WITH: tw__host_with(system, view); break;
    case TW__WITHOUT: tw__host_without(system, view); break;
    case TW__CHANGED: tw__host_changed(system, view); break;
    case TW__LOOKUP: tw__host_lookup(system, view, access->mode); break;
    case TW__NEARBY: tw__host_nearby(system, view, access->mode); break;
    case TW__SHARED: tw__host_shared_resource(system, view, access->mode); break;
    case TW__PRIVATE: tw__host_private_resource(system, view); break;
    case TW__CONFIG: tw__host_settings(system, view); break;
    case TW__CONSUMES: tw__host_consumes(system, view, access->limit); break;
    case TW__EMITS: tw__host_emits(system, view); break;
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
    for (tw__string name; (name = next_name(&names)).length > 0;) {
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
    tw__host_drop_system(handle);
}
