return require("lore.hen")
