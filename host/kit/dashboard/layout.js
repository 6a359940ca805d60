// Lays a plan out in layers, from top to bottom. It knows nothing of the page.

/** @import { Edge, Plan } from "./api.js" */
/**
 * A system or, without a name, the place where a long edge crosses a layer.
 * @typedef {{ name?: string, layer: number, width: number, x: number, above: Place[], below: Place[] }} Place
 * @typedef {{ edge: Edge, places: Place[] }} Route
 * @typedef {{ name: string, firstLayer: number, lastLayer: number }} Phase
 */

const GAP = 18;
const SWEEPS = 24;
/** Systems that would make a layer wider than this go in the next one. */
const LAYER_WIDTH = 820;

/**
 * @param {Plan} plan Its systems are in an order that keeps every edge.
 * @param {(name: string) => number} widthOf
 */
export function layOut(plan, widthOf) {
  const edges = withoutImplied(plan);
  const { systems, phases } = assignLayers(plan, edges, widthOf);
  const routes = edges.map((edge) => routeOf(edge, systems));
  const places = new Set([...systems.values(), ...routes.flatMap((route) => route.places)]);
  /** @type {Place[][]} */
  const layers = Array.from({ length: (phases.at(-1)?.lastLayer ?? -1) + 1 }, () => []);
  for (const place of places) layers[place.layer].push(place);
  untangle(layers);
  straighten(layers);

  const all = Array.from(places);
  const left = all.reduce((least, it) => Math.min(least, it.x - it.width / 2), Infinity);
  for (const place of all) place.x -= left;
  const width = all.reduce((most, it) => Math.max(most, it.x + it.width / 2), 0);
  return { systems, routes, phases, width, layerCount: layers.length };
}

/**
 * Leaves out each edge that a longer path implies. Most edges of a real plan are such.
 * @param {Plan} plan
 */
function withoutImplied({ systems, edges }) {
  /** @type {Map<string, Set<string>>} */
  const ancestors = new Map();
  return systems.flatMap(({ name }) => {
    const incoming = edges.filter((edge) => edge.to === name);
    const distant = new Set(incoming.flatMap((edge) => Array.from(ancestors.get(edge.from) ?? [])));
    ancestors.set(name, new Set([...distant, ...incoming.map((edge) => edge.from)]));
    return incoming.filter((edge) => !distant.has(edge.from));
  });
}

/**
 * @param {Plan} plan
 * @param {Edge[]} edges
 * @param {(name: string) => number} widthOf
 */
function assignLayers(plan, edges, widthOf) {
  /** @type {Map<string, Place>} */
  const systems = new Map();
  /** @type {Phase[]} */
  const phases = [];
  /** @type {number[]} */
  const filled = [];
  for (const { name, phase: phaseName } of plan.systems) {
    let phase = phases.at(-1);
    if (phase?.name !== phaseName) {
      const firstLayer = (phase?.lastLayer ?? -1) + 1;
      phase = { name: phaseName, firstLayer, lastLayer: firstLayer };
      phases.push(phase);
    }
    const earlier = edges.filter((edge) => edge.to === name).map((edge) => systems.get(edge.from)?.layer ?? -1);
    let layer = Math.max(phase.firstLayer, ...earlier.map((it) => it + 1));
    while (filled[layer] + widthOf(name) > LAYER_WIDTH) layer++;
    filled[layer] = (filled[layer] ?? 0) + widthOf(name) + GAP;
    phase.lastLayer = Math.max(phase.lastLayer, layer);
    systems.set(name, { name, layer, width: widthOf(name), x: 0, above: [], below: [] });
  }
  return { systems, phases };
}

/**
 * @param {Edge} edge
 * @param {Map<string, Place>} systems
 * @returns {Route}
 */
function routeOf(edge, systems) {
  const [from, to] = [edge.from, edge.to].map((name) => /** @type {Place} */ (systems.get(name)));
  const places = [from];
  for (let layer = from.layer + 1; layer <= to.layer; layer++) {
    const [upper, lower] = [places[places.length - 1], layer === to.layer ? to : crossing(layer)];
    upper.below.push(lower);
    lower.above.push(upper);
    places.push(lower);
  }
  return { edge, places };
}

/**
 * @param {number} layer
 * @returns {Place}
 */
const crossing = (layer) => ({ layer, width: 0, x: 0, above: [], below: [] });

/**
 * @param {Place} place
 * @param {Place[]} neighbours
 */
function pull(place, neighbours) {
  return neighbours.length > 0 ? neighbours.reduce((total, it) => total + it.x, 0) / neighbours.length : place.x;
}

/**
 * Sorts each layer by where its neighbours are, down and up in turn, and keeps the best order seen.
 * @param {Place[][]} layers
 */
function untangle(layers) {
  /** @param {Place[]} layer */
  const centre = (layer) =>
    pack(
      layer,
      layer.map(() => 0),
    );
  layers.forEach(centre);
  let best = { crossings: Infinity, layers };
  for (let sweep = 0; sweep < SWEEPS && best.crossings > 0; sweep++) {
    const isDown = sweep % 2 === 0;
    for (const layer of isDown ? layers : layers.toReversed()) {
      for (const place of layer) place.x = pull(place, isDown ? place.above : place.below);
      centre(layer.sort((a, b) => a.x - b.x));
    }
    const crossings = layers.reduce((total, layer) => total + crossingsBelow(layer), 0);
    if (crossings < best.crossings) best = { crossings, layers: layers.map((layer) => layer.slice()) };
  }
  layers.splice(0, layers.length, ...best.layers);
  layers.forEach(centre);
}

/** @param {Place[]} layer */
function crossingsBelow(layer) {
  /** @type {number[]} */
  const ends = [];
  let crossings = 0;
  for (const { below } of layer) {
    for (const { x } of below) crossings += ends.filter((end) => end > x).length;
    ends.push(...below.map((place) => place.x));
  }
  return crossings;
}

/** @param {Place[][]} layers */
function straighten(layers) {
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    for (const layer of sweep % 2 === 0 ? layers : layers.toReversed()) {
      // The slight pull to the middle keeps the drawing narrow.
      pack(
        layer,
        layer.map((place) => 0.9 * pull(place, [...place.above, ...place.below])),
      );
    }
  }
}

/**
 * Puts places as near their wishes as their order and widths allow: those that would overlap
 * become one block, at the mean of their wishes.
 * @param {Place[]} layer
 * @param {number[]} wishes
 */
function pack(layer, wishes) {
  let edge = 0;
  const offsets = layer.map(({ width }) => (edge += width + GAP) - width / 2);
  /** @type {{ total: number, size: number }[]} */
  const blocks = [];
  wishes.forEach((wish, index) => {
    const block = { total: wish - offsets[index], size: 1 };
    for (let last; (last = blocks.at(-1)) && last.total / last.size > block.total / block.size; blocks.pop()) {
      block.total += last.total;
      block.size += last.size;
    }
    blocks.push(block);
  });
  const shifts = blocks.flatMap(({ total, size }) => Array(size).fill(total / size));
  layer.forEach((place, index) => (place.x = shifts[index] + offsets[index]));
}
