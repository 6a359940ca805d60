// The twin of `tests/guests/plugins/tavern`: precision, importance, a command, a message and visibility.

#include <tickwright.h>

TW_COMPONENT(Spot, "tavern.spot", .replicate = TW_TO_NEARBY, .precision = 0.25, .importance = 2,
             (TW_F32, x), (TW_F32, y));
TW_EVENT(Step, "tavern.step", .from_clients = true,
         (TW_ENTITY, player), (TW_ENTITY, join), (TW_F32, dx), (TW_BOOL, hide), (TW_BOOL, show));
TW_EVENT(Heard, "tavern.heard", .replicate = TW_TO_NEARBY, .about = "who",
         (TW_ENTITY, who), (TW_F32, loudness, .precision = 0.5),
         (TW_U32, secret, .replicate = TW_TO_NOBODY));

TW_SYSTEM(serve, TW_EVENTS(tw_player_joined, joins), TW_EVENTS(Step, steps),
          TW_EVENTS(tw_connection_changed, changes), TW_LOOKUP_WRITE(Spot, spots),
          TW_INSERTS(Spot, places), TW_INSERTS(tw_observer, eyes), TW_INSERTS(tw_in_group, members),
          TW_INSERTS(tw_visible_only_to, hidden), TW_INSERTS(tw_always_visible_to, shown),
          TW_EMITS(Heard, heard)) {
    Spot spot;
    TW_FOR(join, joins) {
        tw_insert(places, join->player, NULL);
        tw_insert(eyes, join->player, NULL);
    }
    TW_FOR(step, steps) {
        if (tw_get(spots, step->player, &spot)) {
            spot.x += step->dx;
            tw_set(spots, step->player, &spot);
        }
        if (step->join != TW_NO_ENTITY) tw_insert(members, step->player, &(tw_in_group){step->join});
        if (step->hide) tw_insert(hidden, step->player, &(tw_visible_only_to){step->player});
        if (step->show) tw_insert(shown, step->player, &(tw_always_visible_to){step->player});
        Heard sound = {step->player, step->dx, 7};
        tw_emit(heard, &sound);
    }
    TW_FOR(change, changes) {
        if (!tw_get(spots, change->player, &spot)) continue;
        spot.y = change->connected ? 2 : 1;
        tw_set(spots, change->player, &spot);
    }
}
