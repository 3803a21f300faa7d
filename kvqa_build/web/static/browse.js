// The Browse page. The URL holds the filters, the page number and the open question, so that it can be shared.

import { bindShortcuts, enqueueAction, showError } from "./actions.js";
import { formatQueryString, getJson } from "./api.js";
import { createElement, findElement, formatCount, renderPagination, setChildren } from "./dom.js";
import { getReviewerName } from "./header.js";
import { createImageFrame } from "./image-elements.js";
import {
  createAnswerList,
  createFactText,
  createPredictionItem,
  createQuestionDetails,
  createTagList,
  createVerdictActions,
  createVerdictBadge,
} from "./question-elements.js";

const SEARCH_DEBOUNCE_MS = 150;
const MAX_FACTS_PER_CARD = 3;

const filterForm = findElement("#filters");
const questionDialog = findElement("#question-dialog");

let page = { number: 1, page_count: 1 };
let questions = [];
let latestRequestId = 0;
let debounceTimer;

const getUrlParameters = () => Object.fromEntries(new URLSearchParams(location.search));
const getOpenQuestion = () => questions.find((question) => question.question_id === getUrlParameters().open);

/** A null value in `changes` removes the parameter. The access token is always removed. */
function updateUrl(changes, { replaceHistoryEntry = false } = {}) {
  const url = `/${formatQueryString({ ...getUrlParameters(), token: null, ...changes })}`;
  if (replaceHistoryEntry) history.replaceState(null, "", url);
  else history.pushState(null, "", url);
}

async function loadQuestions() {
  const requestId = ++latestRequestId;
  const result = await getJson("questions", { ...getUrlParameters(), reviewer: getReviewerName() });
  if (requestId !== latestRequestId) return; // A later request supersedes this one.
  ({ page, questions } = result);
  const parameters = getUrlParameters();
  const anchorSuffix = parameters.anchor && questions.length > 0 && ` about ${questions[0].anchor_label}`;
  setChildren(findElement("#summary"), formatCount(page.item_count, "question"), anchorSuffix);
  const hasFilters = Object.keys(parameters).some((name) => name !== "model" && filterForm.elements[name]);
  findElement("#clear-filters").hidden = !hasFilters;
  renderPagination(page, (pageNumber) => enqueueAction(() => goToPage(pageNumber)));
  renderQuestions();
}

async function goToPage(pageNumber) {
  updateUrl({ page: pageNumber, open: null });
  await loadQuestions();
  scrollTo(0, 0);
}

function renderQuestions() {
  const emptyMessage = !questions.length && createElement("p.empty-state", "No question matches these filters.");
  setChildren(findElement("#question-cards"), questions.map(createQuestionCard), emptyMessage);
  renderQuestionDialog();
}

function createQuestionCard(question) {
  const prediction = question.predictions.find(({ model }) => model === filterForm.elements.model?.value);
  const visibleFacts = question.facts.slice(0, MAX_FACTS_PER_CARD);
  const factItems = visibleFacts.map((fact) => createElement("li", createFactText(fact)));
  const omittedFactCount = question.facts.length - visibleFacts.length;
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey) return; // The browser opens the link in a new tab.
    event.preventDefault();
    setOpenQuestion(question);
  };
  return createElement(
    "a.card.panel",
    { href: `/${formatQueryString({ ...getUrlParameters(), open: question.question_id })}`, onclick },
    question.image && createImageFrame(question.image),
    createElement(
      "div",
      createElement("p.anchor", question.anchor_label),
      createElement("h2", question.question),
      createAnswerList(question),
      createElement("ul.small", factItems),
      omittedFactCount > 0 && createElement("p.small.muted", `and ${omittedFactCount} more`),
      prediction && createElement("ul.small", createPredictionItem(prediction)),
      createElement("footer.row", createTagList(question), createVerdictBadges(question)),
    ),
  );
}

function createVerdictBadges(question) {
  const badges = question.other_verdict_labels.map((label) => createVerdictBadge(label));
  const ownLabel = question.own_verdict?.verdict;
  return ownLabel ? [createVerdictBadge(ownLabel, `you: ${ownLabel}`), ...badges] : badges;
}

/** Show `question` in the dialog. Null closes the dialog. */
function setOpenQuestion(question) {
  updateUrl({ open: question?.question_id }, { replaceHistoryEntry: true });
  renderQuestionDialog();
}

function renderQuestionDialog() {
  const question = getOpenQuestion();
  if (!question) return questionDialog.close();
  const predictionItems = question.predictions.map(createPredictionItem);
  const badges = createVerdictBadges(question);
  const anchorUrl = `/${formatQueryString({ anchor: question.anchor_id })}`;
  const details = createQuestionDetails(
    question,
    getShortcutActions(),
    predictionItems.length > 0 && [createElement("h3", "Models"), createElement("ul.small.columns", predictionItems)],
    badges.length > 0 && [createElement("h3", "Verdicts"), createElement("p.row", badges)],
    createElement(
      "p.row.small.identifiers",
      createElement("a", { href: anchorUrl }, "Show all questions about this anchor"),
      createElement("span.muted", question.question_id),
      createElement("span.muted", question.anchor_id),
    ),
  );
  const closeProperties = { ariaLabel: "Close", onclick: () => setOpenQuestion(null) };
  setChildren(questionDialog, createElement("button.close-button", closeProperties, "✕"), details);
  if (!questionDialog.open) questionDialog.showModal();
}

/** Go to the adjacent question if the dialog is open, and otherwise to the adjacent page. `offset` is -1 or 1. */
async function goToAdjacent(offset) {
  const wasDialogOpen = questionDialog.open;
  const adjacentQuestion = questions[questions.indexOf(getOpenQuestion()) + offset];
  if (wasDialogOpen && adjacentQuestion) return setOpenQuestion(adjacentQuestion);
  const pageNumber = page.number + offset;
  if (pageNumber < 1 || pageNumber > page.page_count) return;
  await goToPage(pageNumber);
  if (wasDialogOpen) setOpenQuestion(questions.at(offset > 0 ? 0 : -1));
}

function getShortcutActions() {
  const navigationActions = { ArrowLeft: () => goToAdjacent(-1), ArrowRight: () => goToAdjacent(1) };
  const question = getOpenQuestion();
  if (!question) return { ...navigationActions, "/": () => filterForm.elements.search.select() };
  return { ...navigationActions, ...createVerdictActions(question, { isSampled: false, onSaved: renderQuestions }) };
}

function applyFilters(historyOptions) {
  updateUrl({ ...Object.fromEntries(new FormData(filterForm)), page: null, open: null }, historyOptions);
  loadQuestions().catch(showError);
}

function restoreStateFromUrl() {
  const parameters = getUrlParameters();
  for (const field of filterForm.elements) field.value = parameters[field.name] ?? field.options?.[0].value ?? "";
  loadQuestions().catch(showError);
}

filterForm.onsubmit = (event) => event.preventDefault();
filterForm.oninput = ({ target }) => {
  clearTimeout(debounceTimer);
  if (target.name !== "search") return applyFilters();
  // Editing an existing search does not add a history entry for each keystroke.
  const replaceHistoryEntry = Boolean(getUrlParameters().search);
  debounceTimer = setTimeout(() => applyFilters({ replaceHistoryEntry }), SEARCH_DEBOUNCE_MS);
};
questionDialog.oncancel = () => updateUrl({ open: null }, { replaceHistoryEntry: true });
addEventListener("popstate", restoreStateFromUrl);
bindShortcuts(getShortcutActions);
restoreStateFromUrl();
