return require("lore.egg")
