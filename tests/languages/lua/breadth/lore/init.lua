return { kings = require("lore.kings"), name = ... }
