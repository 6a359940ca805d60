// Reloads and rollbacks, and words for what they change.

import { act, attempt, confirmFirst, notify } from "./actions.js";
import { read } from "./api.js";
import { listed, quoted, shortHash } from "./format.js";

/** @import { Deploy, Deployed, Reloaded, Setting, Status } from "./api.js" */

/**
 * @param {string} name
 * @param {string | null} from
 * @param {string | null} to
 */
const describeChange = (name, from, to) => `\`${name}\` from ${from ?? "unset"} to ${to ?? "unset"}`;

/**
 * Ends a sentence on settings with those that changed.
 * @param {Setting[]} settings
 */
export const whichSettings = (settings) =>
  settings.length > 0 ? `: ${settings.map((it) => describeChange(it.name, it.before, it.after)).join(", ")}` : "";

/**
 * @param {Deployed} answer
 * @param {"new" | "earlier"} age
 */
function sentencesOf({ loaded, removed, config, settings, assets, set_aside, refused }, age) {
  const sentences = [
    loaded.length > 0 && `Loaded the ${age} ${loaded.length > 1 ? "builds" : "build"} of ${quoted(loaded)}.`,
    removed.length > 0 && `Removed ${quoted(removed)}.`,
    config && `The ${age} settings apply${whichSettings(settings)}.`,
    assets && `The ${age} assets apply.`,
    ...set_aside.map(({ plugin, reason }) => `Set \`${plugin}\` aside: ${reason}`),
    ...refused.map(({ plugin, reason }) => `Refused \`${plugin}\`: ${reason}`),
  ];
  return sentences.filter((sentence) => typeof sentence === "string");
}

/** @param {Status["held"]} held */
export const heldNames = ({ plugins, config, assets }) => [
  ...plugins.map((plugin) => `\`${plugin}\``),
  ...(config ? ["the settings"] : []),
  ...(assets ? ["the assets"] : []),
];

/** @param {Reloaded} answer */
function describeReload(answer) {
  const { held, config_held, assets_held, compiling, set_aside, refused } = answer;
  const heldBack = heldNames({ plugins: held, config: config_held, assets: assets_held });
  const sentences = sentencesOf(answer, "new");
  if (sentences.length === 0) sentences.push("Nothing changed.");
  if (heldBack.length > 0) sentences.push(`Held back since a rollback, until a forced reload: ${listed(heldBack)}.`);
  if (compiling.length > 0) sentences.push(`Still compiling ${quoted(compiling)}.`);
  const isWhole = heldBack.length + set_aside.length + refused.length === 0;
  return { text: sentences.join("\n"), tone: isWhole ? "good" : "warning" };
}

/**
 * @param {HTMLElement} trigger
 * @param {boolean} force
 */
export const reload = (trigger, force) => act(trigger, "reload", { force }, describeReload);

/**
 * The deploy that a rollback would undo now.
 * @param {string | undefined} plugin
 */
async function findDeploy(plugin) {
  /** @type {{ deploys: Deploy[] }} */
  const { deploys } = await read("deploys");
  return deploys.find((deploy) => !plugin || deploy.plugins.some((it) => it.plugin === plugin));
}

/** @param {Deploy} deploy */
function effectsOfUndoing({ plugins, config, settings, assets }) {
  return [
    ...plugins.map(({ plugin, before, after }) => {
      if (before === null) return `\`${plugin}\` is removed`;
      if (after === null) return `\`${plugin}\` comes back`;
      return `\`${plugin}\` goes from build ${shortHash(after)} back to ${shortHash(before)}`;
    }),
    ...settings.map(({ name, before, after }) => `Changes ${describeChange(name, after, before)}`),
    ...(config && settings.length === 0 ? ["The earlier settings come back"] : []),
    ...(assets ? ["The earlier assets come back"] : []),
  ];
}

/**
 * @param {HTMLElement} trigger
 * @param {string} [plugin] Without one, the latest deploy.
 */
export async function rollBack(trigger, plugin) {
  const isConfirmed = await attempt(trigger, async () => {
    const deploy = await findDeploy(plugin);
    if (!deploy) {
      notify("warning", `There is no deploy${plugin ? ` of \`${plugin}\`` : ""} to roll back.`);
      return false;
    }
    const effects = effectsOfUndoing(deploy);
    const confirmed = await confirmFirst({
      title: `Roll back the latest deploy${plugin ? ` of ${plugin}` : ""}?`,
      items: effects.length > 0 ? effects : ["Later deploys have replaced all of it, so nothing changes"],
      text: "No data is dropped and no file changes. Force reload undoes this.",
      verb: "Roll back",
    });
    if (!confirmed) return false;
    if (JSON.stringify(await findDeploy(plugin)) === JSON.stringify(deploy)) return true;
    notify("warning", "Nothing was rolled back, as the deploys changed while you were asked. Press Roll back again.");
    return false;
  });
  if (!isConfirmed) return;
  await act(trigger, "rollback", { plugin }, (answer) =>
    ["Rolled back.", ...sentencesOf(answer, "earlier")].join("\n"),
  );
}
