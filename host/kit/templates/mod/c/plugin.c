#include <stdio.h>
#include <tickwright.h>

// The game's data, from `tickwright schema --lang c`.
#include "game.h"

// Keys of `[settings]` in plugin.toml.
TW_SETTINGS(ModSettings, (TW_U32, every));

TW_SYSTEM(greet, TW_CONFIG(ModSettings, settings)) {
    if (settings->every == 0 || tw_tick() % settings->every != 0) return;
    char greeting[200];
    FILE *file = fopen("assets/greeting.txt", "r");
    if (!file) return;
    if (fgets(greeting, sizeof greeting, file)) fputs(greeting, stdout);
    fflush(stdout);
    fclose(file);
}
