// What a player may be called. The server has the same rule, in `arena/src/name.rs`, and has the last word.

const MOST_CHARACTERS = 24;
const TEMPERS = ["Bold", "Brisk", "Canny", "Fleet", "Grim", "Keen", "Merry", "Quiet", "Stout", "Wily"];
const BIRDS = ["Crow", "Finch", "Heron", "Kite", "Lark", "Owl", "Rook", "Snipe", "Swift", "Wren"];

/** Gives what was typed with single spaces, and with one spelling for each accented letter. @param {string} typed */
export function normaliseName(typed) {
  return typed.replace(/\s+/g, " ").trim().normalize();
}

/** Says why a normalised name would be refused, and is empty for a good one. @param {string} name */
export function checkName(name) {
  const { length } = [...name];
  if (!/[\p{Alphabetic}\p{N}]/u.test(name)) return "A name needs a letter or a digit.";
  if (/[\p{Cc}\p{Default_Ignorable_Code_Point}\u2800]/u.test(name)) return "A name cannot have invisible characters.";
  if (length > MOST_CHARACTERS) return `A name has at most ${MOST_CHARACTERS} characters, and this one has ${length}.`;
  return "";
}

export function inventName() {
  /** @param {number} limit */
  const below = (limit) => Math.floor(Math.random() * limit);
  return `${TEMPERS[below(TEMPERS.length)]} ${BIRDS[below(BIRDS.length)]} ${10 + below(90)}`;
}
