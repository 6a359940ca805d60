// Reads the descriptions that the macros make of field types.

#include "../tickwright/composite.h"
#include "runtime.h"

static const char *shared_name(const tw__composite *owner, const tw__part *part) {
    const char *name = part->name ? part->name : part->identifier;
    // Such a name could spell more members or variants than the type has.
    if (strpbrk(name, ",:{}")) {
        tw__fail_with(tw_format(
            "`%s` of `%s` cannot have the name `%s`; use letters, digits, `_`, `-` or `.`",
            part->identifier, owner->identifier, name));
    }
    return name;
}

static const char *spell_composite(const tw__composite *composite) {
    const char *text = "";
    for (const tw__part *part = composite->parts; part->identifier; part++) {
        const char *separator = part == composite->parts ? "" : ", ";
        const char *type = part->type.text ? tw_format(": %s", tw__spell(part->type)) : "";
        text = tw_format("%s%s%s%s", text, separator, shared_name(composite, part), type);
    }
    return tw_format("%s{%s}", composite->keyword, text);
}

const char *tw__spell(tw__spelling type) {
    const char *text = "", *rest = type.text;
    const tw__gap *gap = type.gaps + 1;
    for (const char *at; (at = strpbrk(rest, "#@")); rest = at + 1, gap++) {
        const char *filling =
            *at == '#' ? tw_format("%zu", gap->bound) : spell_composite(gap->composite);
        text = tw_format("%s%.*s%s", text, (int)(at - rest), rest, filling);
    }
    return tw_format("%s%s", text, rest);
}

static bool is_composite_tidied(const tw__composite *composite) {
    size_t member_bytes = 0;
    for (const tw__part *part = composite->parts; part->identifier; part++) {
        bool is_variant = !part->type.text;
        if (is_variant) return false;
        if (tw__is_tidied(part->type)) return true;
        member_bytes += part->bytes;
    }
    return member_bytes < composite->bytes;
}

bool tw__is_tidied(tw__spelling type) {
    if (strchr(type.text, '<')) return true;
    // Only arrays are left to lie around a composite, and their bounds come after it.
    return strchr(type.text, '@') && is_composite_tidied(type.gaps[1].composite);
}
