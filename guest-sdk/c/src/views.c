// Tells the host of components, resources, events and settings.

#include "runtime.h"

struct tw__view {
    host_view handle;
    const tw__type *type;
    const char *defaults;
    bool all_required;
    // A field to look out for, by its name in C and, once it is found, by the host's.
    const char *sought_member, *sought_name;
};

tw__string tw__next_name(const char **names) {
    if (!*names) return (tw__string){NULL, 0};
    const char *start = *names + strspn(*names, ", ");
    size_t length = strcspn(start, ", ");
    *names = start + length;
    return (tw__string){(char *)start, length};
}

static bool is_zero(const char *bytes, size_t length) {
    while (length > 0 && bytes[length - 1] == 0) length--;
    return length == 0;
}

static void replicate(const tw__view *view, const char *field, tw_audience audience,
                      double precision) {
    if (audience) tw__host_replicate(view->handle, STRING(field), audience - TW_TO_NOBODY);
    if (precision != 0) tw__host_precision(view->handle, STRING(field), precision);
}

static void allow_hooks(const tw__view *view, tw_data_options options) {
    if (options.wait_ticks < 0 || options.wait_ticks > UINT32_MAX) {
        tw__fail_with(tw_format("`.wait_ticks` of `%s` cannot be %lld", view->type->name,
                                (long long)options.wait_ticks));
    }
    if (options.hooks) {
        tw__host_allow_hooks(view->handle, options.hooks == TW_HOOK_PASS ? HOST_PASS : HOST_DROP,
                             (uint32_t)options.wait_ticks);
    } else if (options.wait_ticks > 0) {
        tw__fail_with(tw_format("`%s` has `.wait_ticks` but no `.hooks`; say what follows the "
                                "wait, with `.hooks = TW_HOOK_PASS` or `TW_HOOK_DROP`",
                                view->type->name));
    }
}

void tw__describe_options(tw__view *view, tw_data_options options) {
    view->all_required = options.required;
    if (options.required) tw__host_require_name(view->handle);
    replicate(view, "", options.replicate, options.precision);
    if (options.importance != 0) tw__host_importance(view->handle, options.importance);
    if (options.about) tw__host_about(view->handle, STRING(options.about));
    if (options.from_clients) tw__host_from_clients(view->handle);
    if (options.persist) tw__host_persist(view->handle);
    if (options.durable) tw__host_durable(view->handle);
    allow_hooks(view, options);
}

void tw__describe_field(tw__view *view, tw__field field) {
    const char *name = field.options.name ? field.options.name : field.member;
    const char *type = tw__spell(field.type), *initial = view->defaults + field.offset;
    size_t initial_bytes = is_zero(initial, field.bytes) ? 0 : field.bytes;
    if (!view->all_required && !field.options.required) {
        tw__host_define(view->handle, STRING(name), STRING(type), field.offset, initial,
                        initial_bytes);
    } else if (initial_bytes == 0) {
        tw__host_require(view->handle, STRING(name), STRING(type), field.offset);
    } else {
        tw__fail_with(tw_format("the field `%s` of `%s` is required, so it takes its default from "
                                "whoever defines it; remove `.initial`",
                                name, view->type->name));
    }
    const char *formers = field.options.was;
    for (tw__string former; (former = tw__next_name(&formers)).length > 0;) {
        tw__host_renamed_from(view->handle, STRING(name), former.items, former.length);
    }
    replicate(view, name, field.options.replicate, field.options.precision);
    if (field.options.index || field.options.unique) {
        tw__host_index_field(view->handle, STRING(name), field.options.unique);
    }
    if (view->sought_member && strcmp(view->sought_member, field.member) == 0)
        view->sought_name = name;
}

host_view tw__describe(const tw__type *type, const char **member) {
    tw__mark mark = tw__mark_scratch();
    char *defaults = tw__allocate(type->row_bytes);
    type->fill_defaults(defaults);
    host_view handle = tw__host_new_view(type->kind, STRING(type->name), type->row_bytes);
    tw__view view = {.handle = handle, .type = type, .defaults = defaults};
    if (member) view.sought_member = *member;
    type->describe(&view);
    if (member) *member = view.sought_name;
    tw__release_scratch(mark);
    return handle;
}
