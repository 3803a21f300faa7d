// Run user actions one at a time, report their errors, and bind them to keyboard shortcuts.

import { findElement, setChildren } from "./dom.js";

let actionQueue = Promise.resolve();
let failureCount = 0;

/** The dialog is modal, so that a reviewer who types quickly cannot miss the error. */
export function showError({ message }) {
  setChildren(findElement("#error-message"), `${message[0].toUpperCase()}${message.slice(1)}.`);
  findElement("#error-dialog").showModal();
}

/**
 * Run `action` after the actions that are already queued. A failure cancels all queued actions, because the user
 * intended them for later questions.
 */
export function enqueueAction(action) {
  const failureCountWhenQueued = failureCount;
  actionQueue = actionQueue
    .then(() => failureCount === failureCountWhenQueued && action())
    .catch((error) => {
      failureCount += 1;
      showError(error);
    });
}

/** `getActions` returns an object that maps each key to the action that it currently triggers. */
export function bindShortcuts(getActions) {
  addEventListener("keydown", (event) => {
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const isTyping = event.target.matches("input:not([type=checkbox]), select");
    const isPromptOpen = findElement("#reviewer-dialog[open], #error-dialog[open]");
    if (isTyping || isPromptOpen || event.ctrlKey || event.metaKey || event.altKey) return;
    if (getActions()[key]) event.preventDefault();
    // Only the arrow keys auto-repeat, so that holding a key cannot save verdicts on unseen questions.
    if (event.repeat && !key.startsWith("Arrow")) return;
    // The action is resolved when it runs, because the page may show the next question by then.
    enqueueAction(() => getActions()[key]?.());
  });
}
