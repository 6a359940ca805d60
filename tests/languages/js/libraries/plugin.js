// Ordinary JavaScript that libraries rely on. Each system checks one thing, and throws if it is wrong.

import "./globals.js";
import "./modules.js";
import "./promises.js";
