// Allocates from the standard library in every tick, and keeps its state in the world.

#include <algorithm>
#include <format>
#include <map>
#include <memory>
#include <sstream>
#include <string>
#include <tickwright.h>
#include <vector>

#include "src/tax.h"

TW_SETTINGS(Tuning, (TW_BOOL, overreach));
TW_COMPONENT(Stall, "market.stall", (TW_STRING(8), ware, .index = true), (TW_U32, price));
TW_COMPONENT(Open, "market.open");
TW_RESOURCE(Ledger, "market.ledger", (TW_U64, ticks), (TW_U32, pears), (TW_STRING(64), cheapest));

// It is made as each instance starts.
static const std::vector<std::string> WARES = {"apple", "pear", "plum"};

struct Pricing {
    virtual ~Pricing() = default;
    virtual uint32_t next(uint32_t price) const = 0;
};

struct Rising : Pricing {
    uint32_t next(uint32_t price) const override { return with_tax(price) % 1000 + 1; }
};

TW_SYSTEM(open_stalls, .startup = true, TW_SPAWNS(stalls, Stall, Open)) {
    for (uint32_t i = 0; i < 30; i++) {
        Stall stall = {.price = i + 1};
        stall.ware = WARES[i % WARES.size()];
        tw_spawn(stalls, stall, Open{});
    }
}

TW_SYSTEM(haggle, TW_WRITE(Stall, stalls), TW_WITH(Open)) {
    std::unique_ptr<Pricing> pricing = std::make_unique<Rising>();
    for (size_t i = 0; i < rows; i++) stalls[i].price = pricing->next(stalls[i].price);
}

TW_SYSTEM(report, .requires_ = "haggle", TW_ALL(count, TW_READ(Stall, stalls)),
          TW_INDEX(Stall, ware, wares), TW_CONFIG(Tuning, tuning), TW_RES_WRITE(Ledger, ledger)) {
    std::map<std::string, std::vector<uint32_t>> prices;
    for (size_t i = 0; i < count; i++) prices[std::string(stalls[i].ware)].push_back(stalls[i].price);
    std::ostringstream text;
    for (const auto &[ware, all] : prices) text << std::format("{}={} ", ware, std::ranges::min(all));
    ledger->cheapest = text.str();
    ledger->pears = tw_index_find(wares, "pear").length + tw_index_find(wares, "far too long").length;
    ledger->ticks++;
    if (tuning->overreach) ledger->cheapest = WARES.at(3);
}
