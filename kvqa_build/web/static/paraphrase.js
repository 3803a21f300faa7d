// The Paraphrase page: add and withdraw paraphrases of the templates' wordings.

import { enqueueAction } from "./actions.js";
import { BadRequestError, formatQueryString, getJson, saveAnnotation } from "./api.js";
import { createButton, createElement, findElement, formatCount, setChildren } from "./dom.js";
import "./header.js";

const SLOT_PLACEHOLDER = "{value}";
const OFFSETS_BY_KEY = { ArrowUp: -1, ArrowDown: 1 };

const wordingList = findElement("#wording-list");
const paraphraseInput = findElement("#paraphrase-input");
const saveStatus = findElement("#save-status");
const unsavedTextsByWordingId = new Map();

let wordings = [];
let selectedWordingId = new URLSearchParams(location.search).get("wording");

function getSelectedIndex() {
  return Math.max(wordings.findIndex((wording) => wording.wording_id === selectedWordingId), 0);
}

function highlightSlot(text) {
  const [firstPart, ...laterParts] = text.split(SLOT_PLACEHOLDER);
  return [firstPart, laterParts.map((part) => [createElement("mark", SLOT_PLACEHOLDER), part])];
}

function selectWording(wording) {
  if (!wording) return;
  unsavedTextsByWordingId.set(selectedWordingId, paraphraseInput.value);
  selectedWordingId = wording.wording_id;
  paraphraseInput.value = unsavedTextsByWordingId.get(selectedWordingId) ?? "";
  history.replaceState(null, "", formatQueryString({ wording: selectedWordingId }));
  setChildren(saveStatus);
  renderWordings();
  wordingList.querySelector("[aria-current=true]").scrollIntoView({ block: "nearest" });
}

function renderWordings() {
  const wording = wordings[getSelectedIndex()];
  const tags = [wording.wording_id.split(":")[0], formatCount(wording.question_count, "question")];
  const example = wording.example_question;
  setChildren(wordingList, wordings.map(createWordingButton));
  setChildren(
    findElement("#selected-wording"),
    createElement("p.tags", tags.map((tag) => createElement("span", tag))),
    createElement("h2", highlightSlot(wording.text)),
    example && example !== wording.text && createElement("p.muted", `For example: ${example}`),
  );
  const paraphraseItems = wording.paraphrases.map((paraphrase) => createParaphraseItem(wording, paraphrase));
  setChildren(findElement("#paraphrase-list"), paraphraseItems);
  paraphraseInput.focus();
}

function createWordingButton(wording) {
  const count = wording.paraphrases.length;
  return createElement(
    "button",
    { ariaCurrent: wording.wording_id === selectedWordingId, onclick: () => selectWording(wording) },
    createElement("span", highlightSlot(wording.text)),
    count > 0 && createElement("span.badge.success", { title: formatCount(count, "paraphrase") }, `${count}`),
  );
}

function createParaphraseItem(wording, paraphrase) {
  const body = { wording_id: wording.wording_id, text: paraphrase.text };
  const withdrawParaphrase = () => enqueueAction(() => submitChange("withdrawals", body, "Withdrawn."));
  const text = createElement("span", highlightSlot(paraphrase.display_text));
  return createElement("li", text, createButton("Withdraw", withdrawParaphrase));
}

/** Resolve to true if the server accepted the change. A validation error is shown inline, and not in a dialog. */
async function submitChange(endpoint, body, successMessage) {
  try {
    wordings = await saveAnnotation(endpoint, body);
  } catch (error) {
    if (!(error instanceof BadRequestError)) throw error;
    setChildren(saveStatus, createElement("span.error", `${error.message}.`));
    return false;
  }
  setChildren(saveStatus, createElement("span.success", successMessage));
  renderWordings();
  return true;
}

findElement("#editor form").onsubmit = (event) => {
  event.preventDefault();
  const body = { wording_id: selectedWordingId, text: paraphraseInput.value };
  enqueueAction(async () => {
    const isAccepted = await submitChange("paraphrases", body, "Saved.");
    if (isAccepted && paraphraseInput.value === body.text) paraphraseInput.value = "";
  });
};
paraphraseInput.onkeydown = (event) => {
  const offset = OFFSETS_BY_KEY[event.key];
  if (!offset || event.isComposing) return;
  event.preventDefault();
  enqueueAction(() => selectWording(wordings[getSelectedIndex() + offset]));
};

enqueueAction(async () => {
  wordings = await getJson("wordings");
  const hasWordings = wordings.length > 0;
  wordingList.hidden = !hasWordings;
  findElement("#editor").hidden = !hasWordings;
  findElement("#empty-message").hidden = hasWordings;
  selectWording(wordings[getSelectedIndex()]);
});
