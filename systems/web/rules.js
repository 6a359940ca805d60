// What the page must know of the arena's plugins and config.

/** Metres a second. */
export const HERO_SPEED = 55;
export const HASTE_FACTOR = 1.5;
/** Metres: `door.view_cells` × `space.cell_size`. */
export const VIEW_RADIUS = 210;
/** Metres. */
export const TILE_SIZE = 30;
/** Species that are not in `assets/species.txt`. */
export const BEAST = 2 ** 32 - 1;
export const HERO = 2 ** 32 - 2;

/** @typedef {{ x: number, y: number }} Point */
/** @typedef {{ kind: string, enchantment: { effect: string, seconds: number } | null }} Item */
/** @typedef {{ effect: string, ends_at_tick: bigint }} ActiveEffect */
/** @typedef {{ player: bigint, name: string, team: string, kills: number }} Leader */

/** @type {Point} */
export const STILL = Object.freeze({ x: 0, y: 0 });

/**
 * Where a hero gets to, as the plugins `players` and `movement` work it out.
 * @param {Point} from
 * @param {Point} direction
 * @param {number} metres
 * @param {number} arenaRadius
 * @returns {Point}
 */
export function walk(from, direction, metres, arenaRadius) {
  const stride = metres / (Math.hypot(direction.x, direction.y) || 1);
  const x = from.x + direction.x * stride;
  const y = from.y + direction.y * stride;
  const scale = Math.min(1, arenaRadius / (Math.hypot(x, y) || 1));
  return { x: x * scale, y: y * scale };
}
