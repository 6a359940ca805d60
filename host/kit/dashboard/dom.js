// Builds and updates elements. Strings only ever become text nodes.

/** @typedef {Node | string} Child */
/**
 * @template Item
 * @typedef {{ element: Element, update?: (item: Item) => void }} Row
 */

/**
 * @template {Element} [T=HTMLElement]
 * @param {string} id
 * @param {new () => T} [type]
 * @returns {T}
 */
export function byId(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof (type ?? HTMLElement))) {
    throw new Error(`the page has no #${id} of the right type`);
  }
  return /** @type {T} */ (/** @type {Element} */ (element));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Child[]} children
 */
export function html(tag, className = "", ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/**
 * @param {string} label
 * @param {string} className
 * @param {(button: HTMLButtonElement) => unknown} onClick
 */
export function button(label, className, onClick) {
  const element = html("button", className, label);
  element.addEventListener("click", () => onClick(element));
  return element;
}

/**
 * Leaves equal text alone, so that a selection in it survives.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * The server writes names between backticks. This sets them as code.
 * @param {string} text
 * @returns {Child[]}
 */
export function prose(text) {
  return text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 === 1 ? html("code", "", part) : part));
}

/**
 * Like `setText`, for text with backticks.
 * @param {HTMLElement} element
 * @param {string} text
 */
export function setProse(element, text) {
  if (element.dataset.prose === text) return;
  element.dataset.prose = text;
  element.replaceChildren(...prose(text));
}

/**
 * A table's cell that names itself where a narrow screen has no headings.
 * @param {string} label
 * @param {string} className
 * @param {Child[]} children
 */
export function cell(label, className, ...children) {
  const element = html("td", className, ...children);
  element.dataset.label = label;
  return element;
}

/**
 * A list whose rows outlive refreshes, and with them their focus and open details.
 * @template Item
 * @param {HTMLElement} parent The element `#PARENT-empty` is shown while there are no rows.
 * @param {(item: Item) => string | number} keyOf
 * @param {(item: Item) => Row<Item>} createRow
 * @returns {(items: Item[]) => void}
 */
export function keyedList(parent, keyOf, createRow) {
  const placeholder = byId(`${parent.id}-empty`);
  /** @type {Map<string | number, ReturnType<typeof createRow>>} */
  let rows = new Map();
  return (items) => {
    const previous = rows;
    rows = new Map();
    for (const item of items) {
      const row = previous.get(keyOf(item)) ?? createRow(item);
      row.update?.(item);
      rows.set(keyOf(item), row);
    }
    for (const [key, row] of previous) {
      if (!rows.has(key)) row.element.remove();
    }
    arrange(
      parent,
      Array.from(rows.values(), (row) => row.element),
    );
    placeholder.hidden = rows.size > 0;
  };
}

/**
 * Moving an element takes its focus away, so the others move around that one.
 * @param {Element} parent
 * @param {Element[]} elements
 */
function arrange(parent, elements) {
  let next = parent.firstElementChild;
  for (const element of elements) {
    if (element === next || element.contains(document.activeElement)) {
      next = element.nextElementSibling;
    } else {
      parent.insertBefore(element, next);
    }
  }
}
