// Render a question with its answers, facts and verdict buttons. The Browse and Review pages both use this.

import { enqueueAction } from "./actions.js";
import { saveAnnotation } from "./api.js";
import { createButton, createElement } from "./dom.js";
import { ensureReviewerName } from "./header.js";
import { createImageFigure } from "./image-elements.js";

const VERDICTS_BY_KEY = { y: "correct", n: "wrong", p: "wrong picture", w: "wrong wording", u: "unsure" };
const BADGE_CLASSES_BY_VERDICT = { correct: "success", unsure: "neutral" };
const MAX_FACT_SHORTCUT = 9;

/** An imported dataset has one answer per annotator, so repeated answers are shown once, with their count. */
export function createAnswerList({ answers }) {
  if (!answers.length) return createElement("p.muted", "This question has no answers.");
  const items = [...new Set(answers)].map((answer) => {
    const count = answers.filter((candidate) => candidate === answer).length;
    return createElement("li", answer, count > 1 && ` ×${count}`);
  });
  return createElement("ul.answers", items);
}

export function createFactText(fact) {
  const qualifiers = [fact.unit, fact.current === false && "(not current)"].filter(Boolean).join(" ");
  return createElement(
    "span.fact",
    createElement("bdi", fact.subject_label),
    " ",
    createElement("span.muted", fact.relation.replaceAll("_", " ")),
    " ",
    createElement("bdi", fact.value),
    " ",
    createElement("span.muted", qualifiers),
  );
}

export function createPredictionItem(prediction) {
  return createElement(
    "li.prediction",
    createCorrectnessIcon(prediction.is_correct),
    createElement("span.muted", prediction.model),
    createElement("bdi", prediction.answer || "(no answer)"),
  );
}

function createCorrectnessIcon(isCorrect) {
  if (isCorrect === null) return createElement("b");
  return isCorrect ? createElement("b.success", "✓") : createElement("b.error", "✗");
}

export function createVerdictBadge(verdict, text = verdict) {
  return createElement(`span.badge.${BADGE_CLASSES_BY_VERDICT[verdict] ?? "error"}`, text);
}

export function createTagList(question) {
  const tags = new Set([question.split, question.kind, question.template_id, question.paraphrased && "paraphrased"]);
  return createElement("p.tags", [...tags].filter(Boolean).map((tag) => createElement("span", tag)));
}

/** Return, by shortcut key, the actions that save a verdict on `question` and then call `onSaved`. */
export function createVerdictActions(question, { isSampled, onSaved }) {
  const createAction = (verdict, factId) => async () => {
    const reviewer = await ensureReviewerName();
    if (!reviewer) throw new Error("Not saved: a verdict requires the reviewer's name");
    const body = { reviewer, question_id: question.question_id, verdict, fact_id: factId, is_sampled: isSampled };
    question.own_verdict = await saveAnnotation("verdicts", body);
    await onSaved();
  };
  const actions = {};
  for (const [key, verdict] of Object.entries(VERDICTS_BY_KEY)) {
    if (verdict !== "wrong picture" || question.image_id) actions[key] = createAction(verdict);
  }
  for (const [index, fact] of question.facts.entries()) {
    actions[index + 1] = createAction("wrong fact", fact.fact_id);
  }
  return actions;
}

/** `actions` has the keys of `createVerdictActions`, and optionally ArrowLeft and ArrowRight. */
export function createQuestionDetails(question, actions, ...extraSections) {
  const createActionButton = (label, key, options) =>
    actions[key] && createButton(label, () => enqueueAction(actions[key]), options);
  const verdictButtons = Object.entries(VERDICTS_BY_KEY).map(([key, verdict]) =>
    createActionButton(verdict, key, { keyHint: key, ariaPressed: verdict === question.own_verdict?.verdict }),
  );
  const navigationButtons = [
    createActionButton("back", "ArrowLeft", { keyHint: "←" }),
    createActionButton("next", "ArrowRight", { keyHint: "→" }),
  ];
  const factItems = question.facts.map((fact, index) => {
    const factNumber = index + 1;
    const wrongFactButton = createActionButton("wrong fact", factNumber, {
      keyHint: factNumber <= MAX_FACT_SHORTCUT && `${factNumber}`,
      ariaPressed: fact.fact_id === question.own_verdict?.fact_id,
    });
    const sources = createElement("span.muted.fact-sources", fact.sources?.join(", "));
    return createElement("li", createFactText(fact), sources, wrongFactButton);
  });
  const anchorLabel = createElement("bdi.anchor", question.anchor_label);
  return createElement(
    "article.question-details",
    question.image && createImageFigure(question.image),
    createElement(
      "div.content",
      createTagList(question),
      createElement("h2", question.question),
      createAnswerList(question),
      createElement("h3", "Anchor"),
      createElement("p", anchorLabel, " ", createElement("span.muted", question.anchor_description)),
      factItems.length > 0 && [createElement("h3", "Supporting facts"), createElement("ol.facts", factItems)],
      extraSections,
    ),
    createElement("footer.row", verdictButtons, createElement("span.row.align-right", navigationButtons)),
  );
}
