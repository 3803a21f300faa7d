// The header of every page: the reviewer's name, the status of the dataset and the OCR toggle.

import { showError } from "./actions.js";
import { SAVED_EVENT, getJson, postJson } from "./api.js";
import { createButton, createElement, findElement, setChildren } from "./dom.js";

const STATUS_POLL_INTERVAL_MS = 5000;
const REVIEWER_STORAGE_KEY = "reviewer";
const OCR_TOGGLE_STORAGE_KEY = "words";

const reviewerButton = findElement("#reviewer-button");
const reviewerDialog = findElement("#reviewer-dialog");
const reviewerInput = findElement("#reviewer-name");
const statusContainer = findElement("#dataset-status");
const ocrCheckbox = findElement("#ocr-toggle input");

let isRefreshing = false;
let renderedStatusJson = null;

export const getReviewerName = () => localStorage.getItem(REVIEWER_STORAGE_KEY) ?? "";

/** Resolve to the reviewer's name, and prompt for it if none is stored. The result is "" if the user cancels. */
export async function ensureReviewerName() {
  return getReviewerName() || promptForReviewerName();
}

function promptForReviewerName() {
  reviewerInput.value = getReviewerName();
  reviewerDialog.showModal();
  return new Promise((resolve) => {
    reviewerDialog.addEventListener("close", () => resolve(getReviewerName()), { once: true });
  });
}

function renderReviewerName() {
  setChildren(reviewerButton, getReviewerName());
  reviewerButton.hidden = !getReviewerName();
}

async function refreshDataset() {
  isRefreshing = true;
  setChildren(statusContainer, createElement("span.notice", "Updating the dataset…"));
  try {
    await postJson("refresh");
    location.reload();
  } catch (error) {
    isRefreshing = false;
    renderedStatusJson = null;
    showError(error);
    updateStatus();
  }
}

async function updateStatus() {
  const status = await getJson("status").catch((error) => ({ error: error.message }));
  const statusJson = JSON.stringify(status);
  if (isRefreshing || statusJson === renderedStatusJson) return;
  renderedStatusJson = statusJson;
  const { message, buttonLabel } = describeStatus(status);
  setChildren(
    statusContainer,
    message && createElement("span.notice", message),
    buttonLabel && createButton(buttonLabel, refreshDataset),
  );
}

function describeStatus(status) {
  if (status.error) return { message: `Note: ${status.error}.` };
  if (status.is_outdated) return { message: "Another command has changed the dataset.", buttonLabel: "Reload" };
  const staleNote = status.stale_reason ? `Note: ${status.stale_reason}.` : "";
  if (status.is_read_only) return { message: `The dataset is read-only. ${staleNote}`.trim() };
  if (status.has_pending_annotations) return { message: "Saved changes are not applied yet.", buttonLabel: "Apply" };
  return { message: staleNote };
}

reviewerDialog.querySelector("form").onsubmit = () => {
  localStorage.setItem(REVIEWER_STORAGE_KEY, reviewerInput.value.trim());
  renderReviewerName();
};
reviewerButton.onclick = () => promptForReviewerName().then(() => location.reload());
ocrCheckbox.checked = localStorage.getItem(OCR_TOGGLE_STORAGE_KEY) !== "false";
ocrCheckbox.onchange = () => localStorage.setItem(OCR_TOGGLE_STORAGE_KEY, ocrCheckbox.checked);
addEventListener(SAVED_EVENT, updateStatus);
setInterval(() => {
  if (!document.hidden) updateStatus();
}, STATUS_POLL_INTERVAL_MS);
renderReviewerName();
updateStatus();
