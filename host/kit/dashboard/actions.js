// Sends a control, after a question if need be, and tells the operator what came of it.

import { Unreachable, messageOf, post } from "./api.js";
import { button, byId, html, prose, setText } from "./dom.js";
import { pollSoon } from "./poller.js";

/** @typedef {string | { text: string, tone?: string, isLiteral?: boolean }} Outcome A string is good news. */

const SUCCESS_SHOWN_MS = 4000;
const READING_MS_PER_CHARACTER = 50;
const MOST_NOTICES = 4;

const notices = byId("notices");
const dialog = byId("question", HTMLDialogElement);
byId("question-no").addEventListener("click", () => dialog.close());

/**
 * Does a button's work, and tells of a failure.
 * @template Result
 * @param {HTMLElement} trigger Ignores presses meanwhile.
 * @param {() => Promise<Result>} work
 * @returns {Promise<Result | undefined>} Nothing if it failed, or was under way already.
 */
export async function attempt(trigger, work) {
  // Not `disabled`, which would take the focus away.
  if (trigger.getAttribute("aria-busy")) return undefined;
  trigger.setAttribute("aria-busy", "true");
  const label = trigger.getAttribute("aria-label") ?? trigger.textContent;
  try {
    return await work();
  } catch (error) {
    if (error instanceof Unreachable) {
      notify("bad", `${label}: the server could not be reached (${error.message}), so this may not have been done.`);
    } else {
      notify("bad", `${label} was refused: ${messageOf(error)}`);
    }
    return undefined;
  } finally {
    trigger.removeAttribute("aria-busy");
    pollSoon();
  }
}

/**
 * @param {HTMLElement} trigger
 * @param {string} route
 * @param {object | string} body
 * @param {(answer: any) => Outcome} describe
 */
export function act(trigger, route, body, describe) {
  return attempt(trigger, async () => {
    const outcome = describe(await post(route, body));
    const { text, tone = "good", isLiteral = false } = typeof outcome === "string" ? { text: outcome } : outcome;
    notify(tone, text, isLiteral);
  });
}

/**
 * @param {{ title: string, items?: string[], text: string, verb: string, prompt?: string }} question
 * @returns {Promise<{ answer: string } | undefined>} Nothing if the operator backed out.
 */
export async function confirmFirst({ title, items = [], text, verb, prompt }) {
  // A second question would share the first one's answer.
  if (dialog.open) return undefined;
  const input = byId("question-answer", HTMLInputElement);
  byId("question-items").replaceChildren(...items.map((item) => html("li", "", ...prose(item))));
  setText(byId("question-title"), title);
  setText(byId("question-text"), text);
  setText(byId("question-yes"), verb);
  Object.assign(input, { value: "", hidden: !prompt, placeholder: prompt ?? "", ariaLabel: prompt });
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    const settle = () => resolve(dialog.returnValue === "yes" ? { answer: input.value } : undefined);
    dialog.addEventListener("close", settle, { once: true });
  });
}

/**
 * Good news goes by itself, and any other stays until it is dismissed.
 * @param {string} tone
 * @param {string} text
 * @param {boolean} isLiteral Whether its backticks are a player's own, and mark no name.
 */
export function notify(tone, text, isLiteral = false) {
  const dismiss = button("×", "quiet", () => notice.remove());
  dismiss.ariaLabel = "Dismiss";
  const notice = html("div", "notice", html("span", "grow", ...(isLiteral ? [text] : prose(text))), dismiss);
  notice.dataset.tone = tone;
  if (tone === "bad") notice.role = "alert";
  if (tone === "good") setTimeout(() => notice.remove(), SUCCESS_SHOWN_MS + text.length * READING_MS_PER_CHARACTER);
  notices.append(notice);
  if (notices.children.length > MOST_NOTICES) notices.firstElementChild?.remove();
}
