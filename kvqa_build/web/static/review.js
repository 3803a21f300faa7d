// The Review page. The next question of the sample appears only after the verdict has been written to disk.

import { bindShortcuts, enqueueAction } from "./actions.js";
import { getJson } from "./api.js";
import { createButton, createElement, findElement, formatCount, formatNumber, setChildren } from "./dom.js";
import { ensureReviewerName, getReviewerName } from "./header.js";
import { createQuestionDetails, createVerdictActions, createVerdictBadge } from "./question-elements.js";

const questionPanel = findElement("#review-question");

let shortcutActions = {};

/** Without `requestedRank`, show the first question that the reviewer has not reviewed. */
async function showQuestion(requestedRank) {
  const result = await getJson("review", { reviewer: getReviewerName(), sample_rank: requestedRank });
  const { question, sample_rank: rank, sample_size: sampleSize, reviewed_count: reviewedCount } = result;
  shortcutActions = createShortcutActions(question, rank);
  setChildren(
    findElement("#summary"),
    question ? `Question ${formatNumber(rank)} of ${formatNumber(sampleSize)}` : "End of the sample",
    createElement("span.muted", ` · ${formatCount(reviewedCount, "verdict")}`),
  );
  Object.assign(findElement("progress"), { max: sampleSize || 1, value: reviewedCount });
  setChildren(
    questionPanel,
    question ? createQuestionDetails(question, shortcutActions) : createEndMessage(sampleSize - reviewedCount),
  );
}

/** `question` is null at the end of the sample. */
function createShortcutActions(question, rank) {
  const backAction = rank > 1 ? { ArrowLeft: () => showQuestion(rank - 1) } : {};
  if (!question) return backAction;
  const onSaved = () => {
    const badge = createVerdictBadge(question.own_verdict.verdict);
    setChildren(findElement("#last-verdict"), `Saved for question ${rank}: `, badge);
    return showQuestion(rank + 1);
  };
  return {
    ...backAction,
    ArrowRight: () => showQuestion(rank + 1),
    ...createVerdictActions(question, { isSampled: true, onSaved }),
  };
}

function createEndMessage(skippedCount) {
  if (!skippedCount) return createElement("p.empty-state", "You have reviewed the complete sample. Thank you.");
  const button = createButton("Go to the first skipped question", startReview);
  return createElement("p.empty-state", `You skipped ${formatCount(skippedCount, "question")}. `, button);
}

function startReview() {
  enqueueAction(async () => {
    if (await ensureReviewerName()) return showQuestion();
    setChildren(questionPanel, createElement("p.empty-state", createButton("Enter your name to start", startReview)));
  });
}

bindShortcuts(() => shortcutActions);
startReview();
