// The form in front of the game: the welcome, and the reason whenever a player has no seat.

import { byId, write } from "./dom.js";
import { checkName, normaliseName } from "./name.js";

/** @typedef {{ name: string, role: string }} Choice Who to join as. A hero's role is empty. */

/** A form that interrupts play takes no presses for this long, as they were meant for the game. */
const GUARD_MS = 800;

export class JoinForm {
  #dialog = /** @type {HTMLDialogElement} */ (byId("lobby"));
  #name = /** @type {HTMLInputElement} */ (byId("join-name"));
  #buttons = /** @type {HTMLFieldSetElement} */ (byId("join-buttons"));

  /** @param {{ onSubmit: (choice: Choice) => void, onEdit: () => void }} listeners */
  constructor({ onSubmit, onEdit }) {
    byId("join").addEventListener("submit", (event) => {
      event.preventDefault();
      this.name = normaliseName(this.#name.value);
      if (this.#showProblem(checkName(this.#name.value))) return this.#name.focus();
      onSubmit({
        name: this.#name.value,
        role: /** @type {HTMLButtonElement | null} */ (event.submitter)?.value ?? "",
      });
    });
    this.#name.addEventListener("input", () => {
      const name = normaliseName(this.#name.value);
      this.#showProblem(name && checkName(name));
      onEdit();
    });
    // Escape would leave a dead page with no way back.
    this.#dialog.addEventListener("keydown", (event) => event.key === "Escape" && event.preventDefault());
    this.#dialog.addEventListener("cancel", (event) => event.preventDefault());
  }

  get isOpen() {
    return this.#dialog.open;
  }

  /** @param {string} name */
  set name(name) {
    this.#name.value = name;
  }

  /** Opens with the goal of the game and how to play it. */
  welcome() {
    this.#open("The Arena", "");
    // On a phone, the keyboard would cover the rules.
    if (matchMedia("(pointer: fine)").matches) this.#name.select();
  }

  /** Opens with the reason that the player has no seat. @param {string} title @param {string} text */
  explain(title, text) {
    if (!this.isOpen) {
      this.#buttons.disabled = true;
      setTimeout(() => (this.#buttons.disabled = false), GUARD_MS);
    }
    this.#open(title, text);
  }

  /** Says what the page is doing by itself. @param {string} text */
  showProgress(text) {
    write("join-progress", text);
  }

  close() {
    this.#dialog.close();
  }

  /** The title takes the focus, as a button would take a key that is still held. @param {string} title @param {string} text */
  #open(title, text) {
    write("lobby-title", title);
    write("lobby-text", text);
    byId("rules").hidden = text !== "";
    this.showProgress("");
    this.#showProblem(this.#name.value && checkName(normaliseName(this.#name.value)));
    if (!this.isOpen) this.#dialog.showModal();
  }

  /** Says whether there is one. @param {string} problem */
  #showProblem(problem) {
    write("join-problem", problem);
    this.#name.ariaInvalid = String(problem !== "");
    return problem !== "";
  }
}
