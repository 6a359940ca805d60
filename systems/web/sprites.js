// The creatures, from above. Each is drawn once for every heading, as copying is far cheaper than filling paths.

import { BEAST } from "./rules.js";

const HEADINGS = 48;
const COLUMNS = 8;
const FLASH = "#ffffffb0";

/**
 * Draws in metres, facing along x. A shape off the middle line is drawn on both sides of it.
 * @typedef {object} Brush
 * @property {(colour: string, x: number, y: number, length: number, width: number, tilt?: number) => void} oval
 * @property {(colour: string, ...corners: number[]) => void} shard
 */
/** @typedef {{ radius: number, paint: (brush: Brush) => void }} Look */

/** In the order of `assets/species.txt`. @type {Look[]} */
const SPECIES = [
  {
    radius: 2.6,
    paint({ oval }) {
      oval("#f6f3e8", -1.85, 0, 0.45, 0.45);
      oval("#a9a48c", -0.4, 0, 1.45, 1);
      oval("#cfcab2", 1.3, 0, 0.85, 0.62);
      oval("#f1edda", 0.2, 0.72, 1.05, 0.26, -0.5);
    },
  },
  {
    radius: 4.1,
    paint({ oval, shard }) {
      oval("#fff1de", -3.2, 0, 0.8, 0.55);
      oval("#d9752b", -2.2, 0, 1.05, 0.72);
      oval("#8a4418", 0.9, 0.85, 0.5, 0.22, 0.6);
      oval("#8a4418", -0.8, 0.85, 0.5, 0.22, -0.6);
      oval("#ef8d3c", 0.1, 0, 1.5, 0.85);
      shard("#fff1de", 3.1, 0, 2.1, 0.55, 2, 0);
      oval("#ffab5e", 1.8, 0, 0.75, 0.72);
      oval("#5e2c0e", 1.5, 0.55, 0.32, 0.26);
    },
  },
  {
    radius: 3.6,
    paint({ oval, shard }) {
      shard("#f6f3e8", 2.1, 0.5, 2.3, 1.1, 3.3, 1.1);
      oval("#6f6ba6", -0.5, 0, 2.15, 1.5);
      oval("#8984c2", 1.5, 0, 1.2, 0.95);
      oval("#d0a9c4", 2.65, 0, 0.3, 0.45);
      oval("#4c497c", -0.4, 0, 1.7, 0.32);
    },
  },
];

/** @type {Look} */
const BEAST_LOOK = {
  radius: 3.2,
  paint({ oval, shard }) {
    oval("#3a0f10", -0.4, 0, 2.1, 1.3);
    oval("#b5372f", -0.4, 0, 1.9, 1.1);
    oval("#de5444", 1.4, 0, 0.9, 0.7);
    shard("#ffe2c0", 1.1, 0.5, 1.3, 1.45, 2.6, 1.4, 1.7, 1.1, 1.7, 0.5);
  },
};

/** @param {string} colour @returns {Look} */
function heroLook(colour) {
  return {
    radius: 6.2,
    paint({ oval, shard }) {
      oval(`${colour}30`, 0, 0, 6, 6);
      oval(colour, 0, 0, 4.1, 4.1);
      oval("#081214", 0, 0, 3.5, 3.5);
      shard(colour, 2.9, 0, -1.9, 2, -0.9, 0);
    },
  };
}

/** By kind. @type {Record<string, (brush: Brush, colour: string) => void>} */
const ITEMS = {
  sword({ oval, shard }) {
    shard("#eef4f6", 3.4, 0, 2.4, 0.55, -1.3, 0.55, -1.3, 0);
    oval("#f4c05a", -2.1, 0, 1, 0.35);
    oval("#f4c05a", -1.3, 0, 0.35, 1.4);
  },
  armour({ shard }) {
    shard("#c3d0d6", 1.5, 0, 2.2, 0.9, 1.9, 2.5, 0.6, 2.5, 0.5, 1.5, -2.2, 1.5, -2.2, 0);
    shard("#f4c05a", -1, 0, -1, 1.5, -1.6, 1.5, -1.6, 0);
  },
  potion({ oval, shard }, colour) {
    shard("#eef4f6", 2.6, 0, 2.6, 0.6, 0, 0.6, 0, 0);
    oval(colour, -0.7, 0, 1.8, 1.8);
  },
};

/** @param {string} kind @param {string} colour Of its enchantment. @returns {Look} */
function itemLook(kind, colour) {
  return {
    radius: 4.6,
    paint(brush) {
      brush.oval(colour, 0, 0, 4.4, 4.4);
      brush.oval("#081214", 0, 0, 4, 4);
      ITEMS[kind]?.(brush, colour);
    },
  };
}

/** For a species that a mod has added. @param {number} species @returns {Look} */
function strangerLook(species) {
  const colour = `hsl(${(species * 137) % 360} 60% 65%)`;
  return { radius: 3, paint: ({ shard }) => shard(colour, 2.8, 0, -2, 1.6, -1.1, 0) };
}

/** @param {OffscreenCanvasRenderingContext2D} pen @returns {Brush} */
function brushOf(pen) {
  return {
    oval(colour, x, y, length, width, tilt = 0) {
      pen.fillStyle = colour;
      for (const side of y === 0 ? [1] : [1, -1]) {
        pen.beginPath();
        pen.ellipse(x, side * y, length, width, side * tilt, 0, 2 * Math.PI);
        pen.fill();
      }
    },
    shard(colour, ...corners) {
      pen.fillStyle = colour;
      pen.beginPath();
      for (const side of [1, -1]) {
        pen.moveTo(corners[0], side * corners[1]);
        for (let at = 2; at < corners.length; at += 2) pen.lineTo(corners[at], side * corners[at + 1]);
      }
      pen.fill();
    },
  };
}

/** One look at every heading, and below that the same again as it flashes when hurt. */
class Sheet {
  #image;
  #cell;

  /** @param {Look} look @param {number} scale */
  constructor({ radius, paint }, scale) {
    const cell = (this.#cell = 2 * Math.ceil(radius * scale + 1));
    const [width, height] = [COLUMNS * cell, (HEADINGS / COLUMNS) * cell];
    const canvas = new OffscreenCanvas(width, 2 * height);
    const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d"));
    for (let index = 0; index < 2 * HEADINGS; index++) {
      pen.setTransform(
        scale,
        0,
        0,
        scale,
        ((index % COLUMNS) + 0.5) * cell,
        (Math.floor(index / COLUMNS) + 0.5) * cell,
      );
      pen.rotate((index / HEADINGS) * 2 * Math.PI);
      paint(brushOf(pen));
    }
    pen.resetTransform();
    pen.globalCompositeOperation = "source-atop";
    pen.fillStyle = FLASH;
    pen.fillRect(0, height, width, height);
    this.#image = canvas.transferToImageBitmap();
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {number} x
   * @param {number} y
   * @param {number} heading
   * @param {boolean} isFlashing
   */
  stamp(pen, x, y, heading, isFlashing) {
    const cell = this.#cell;
    const step = Math.round((heading / (2 * Math.PI)) * HEADINGS) % HEADINGS;
    const index = ((step + HEADINGS) % HEADINGS) + (isFlashing ? HEADINGS : 0);
    const left = (index % COLUMNS) * cell;
    const top = Math.floor(index / COLUMNS) * cell;
    // Whole pixels need no filtering.
    pen.drawImage(this.#image, left, top, cell, cell, Math.round(x - cell / 2), Math.round(y - cell / 2), cell, cell);
  }
}

/** The sheets for one scale. */
export class Sprites {
  /** @type {Map<number | string, Sheet>} */
  #sheets = new Map();
  #scale;

  /** @param {number} scale Pixels to the metre. */
  constructor(scale) {
    this.#scale = scale;
  }

  /** @param {number} species */
  creature(species) {
    return this.#sheet(species, () => (species === BEAST ? BEAST_LOOK : (SPECIES[species] ?? strangerLook(species))));
  }

  /** @param {string} colour */
  hero(colour) {
    return this.#sheet(colour, () => heroLook(colour));
  }

  /** @param {string} kind @param {string} colour */
  item(kind, colour) {
    return this.#sheet(kind + colour, () => itemLook(kind, colour));
  }

  /** @param {number | string} key @param {() => Look} look */
  #sheet(key, look) {
    let sheet = this.#sheets.get(key);
    if (!sheet) this.#sheets.set(key, (sheet = new Sheet(look(), this.#scale)));
    return sheet;
  }
}
