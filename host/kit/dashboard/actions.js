// Sends a control, after a question if need be, and tells the operator what came of it.

import { Unreachable, messageOf, post } from "./api.js";
import { button, byId, html, setText } from "./dom.js";
import { pollSoon } from "./poller.js";

const SUCCESS_SHOWN_MS = 5000;
const MOST_NOTICES = 4;

const notices = byId("notices");
const dialog = byId("question", HTMLDialogElement);
byId("question-no").addEventListener("click", () => dialog.close());

/**
 * @param {HTMLElement} trigger Ignores clicks until the answer comes.
 * @param {string} route
 * @param {object | string} body
 * @param {(answer: any) => string} describeSuccess
 */
export async function act(trigger, route, body, describeSuccess) {
  // Not `disabled`, which would take the focus away.
  if (trigger.getAttribute("aria-busy")) return;
  trigger.setAttribute("aria-busy", "true");
  const label = trigger.getAttribute("aria-label") ?? trigger.textContent;
  try {
    const notice = notify("good", describeSuccess(await post(route, body)));
    setTimeout(() => notice.remove(), SUCCESS_SHOWN_MS);
  } catch (error) {
    const text =
      error instanceof Unreachable
        ? `${label}: the server cannot be reached (${error.message}), so this may not have been done.`
        : `${label} was refused: ${messageOf(error)}`;
    notify("bad", text).setAttribute("role", "alert");
  } finally {
    trigger.removeAttribute("aria-busy");
    pollSoon();
  }
}

/**
 * @param {{ title: string, text: string, verb: string, prompt?: string }} question
 * @returns {Promise<{ answer: string } | undefined>} Nothing if the operator backed out.
 */
export function confirmFirst({ title, text, verb, prompt }) {
  const input = byId("question-answer", HTMLInputElement);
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
 * @param {HTMLElement} trigger
 * @param {string} [plugin] Without one, the latest deploy.
 */
export async function rollBack(trigger, plugin) {
  const what = plugin ?? "the latest deploy";
  const question = {
    title: `Roll back ${what}?`,
    text: "The builds before it run again, and a plugin that had none is removed. No data is dropped and no file changes. Force reload undoes this.",
    verb: "Roll back",
  };
  if (await confirmFirst(question)) {
    await act(trigger, "rollback", { plugin }, () => `Rolled back ${what}.`);
  }
}

/**
 * @param {"good" | "bad"} tone
 * @param {string} text
 */
function notify(tone, text) {
  const dismiss = button("×", "quiet", () => notice.remove());
  dismiss.ariaLabel = "Dismiss";
  const notice = html("div", "notice", html("span", "grow", text), dismiss);
  notice.dataset.tone = tone;
  notices.append(notice);
  if (notices.children.length > MOST_NOTICES) notices.firstElementChild?.remove();
  return notice;
}
