#include <fstream>
#include <string>
#include <tickwright.h>

// The game's data, from `tickwright schema --lang cpp`.
#include "game.h"

// Keys of `[settings]` in plugin.toml.
TW_SETTINGS(ModSettings, (TW_U32, every));

TW_SYSTEM(greet, TW_CONFIG(ModSettings, settings)) {
    if (settings->every == 0 || tw_tick() % settings->every != 0) return;
    std::ifstream file("assets/greeting.txt");
    std::string greeting;
    if (std::getline(file, greeting)) tw_log(TW_INFO, "%s", greeting.c_str());
}
