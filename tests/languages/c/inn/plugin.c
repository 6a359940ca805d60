// The twin of `tests/guests/plugins/inn`: characters and a durable event.

#include <string.h>
#include <tickwright.h>

TW_COMPONENT(Stay, "inn.stay", .persist = true, (TW_ENTITY, guest), (TW_U32, nights));
TW_EVENT(Booked, "inn.booked", .durable = true, (TW_ENTITY, player), (TW_ENTITY, character));

TW_SYSTEM(book, TW_EVENTS(tw_player_joined, joins), TW_EVENTS(tw_character_loaded, loaded),
          TW_LOOKUP(Stay, stays), TW_EMITS(tw_load_character, loads), TW_INSERTS(Stay, rooms),
          TW_EMITS(Booked, booked)) {
    TW_FOR(join, joins) {
        tw_load_character load = {.player = join->player, .key.length = join->data.length};
        memcpy(load.key.items, join->data.items, join->data.length);
        tw_emit(loads, &load);
    }
    TW_FOR(it, loaded) {
        Stay stay = {.nights = it->created ? 0 : 99};
        if (!it->created) tw_get(stays, it->character, &stay);
        Stay next = {it->player, stay.nights + 1};
        Booked booking = {it->player, it->character};
        tw_insert(rooms, it->character, &next);
        tw_emit(booked, &booking);
    }
}

TW_SYSTEM(tell, .after = "book", TW_EVENTS(Booked, booked), TW_EVENTS(tw_character_failed, failed),
          TW_LOOKUP(tw_character, characters), TW_MESSAGES(messenger)) {
    tw_character character;
    TW_FOR(booking, booked) {
        if (!tw_get(characters, booking->character, &character)) continue;
        tw_send_text(messenger, booking->player, "booked %.*s", (int)character.key.length,
                     character.key.items);
    }
    TW_FOR(it, failed) {
        tw_send_text(messenger, it->player, "%.*s %.*s", (int)it->key.length, it->key.items,
                     (int)it->reason.length, it->reason.items);
    }
}
