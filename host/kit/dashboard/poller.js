// Polls in rounds. One begins only after the last has ended, so a slow server gets fewer requests.

const PAUSE_MS = 500;

/** @type {(() => void) | undefined} */
let wake;
let isWanted = false;

/** Asks for a round as soon as the present one, if any, has ended. */
export function pollSoon() {
  isWanted = true;
  wake?.();
}

/**
 * @param {(isUrgent: boolean) => Promise<void>} round Urgent if `pollSoon` asked for it.
 */
export async function pollForEver(round) {
  document.addEventListener("visibilitychange", pollSoon);
  for (;;) {
    const isUrgent = isWanted;
    isWanted = false;
    if (!document.hidden) await round(isUrgent);
    if (isWanted) continue;
    await new Promise((resolve) => {
      wake = () => resolve(undefined);
      setTimeout(wake, PAUSE_MS);
    });
  }
}
