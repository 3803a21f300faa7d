// The page of the Pictures tab: keep or drop the images in which OCR did not find the anchor's name.

import { bindShortcuts, enqueueAction } from "./actions.js";
import { formatQueryString, getJson, saveAnnotation } from "./api.js";
import { createButton, createElement, findElement, formatCount, renderPagination, setChildren } from "./dom.js";
import "./header.js";
import { createImageFrame, getOcrText } from "./image-elements.js";

let page = { number: 1, page_count: 1 };
let images = [];
let tiles = [];
let selectedIndex = 0;

async function loadImages(pageNumber) {
  const result = await getJson("images", { page: pageNumber });
  ({ page, images } = result);
  const { pending = 0, keep = 0, drop = 0 } = result.verdict_counts;
  const verdictCounts = createElement("span.muted", ` · ${pending} to check, ${keep} kept, ${drop} dropped`);
  const hasImages = page.item_count > 0;
  findElement("#empty-message").hidden = hasImages;
  setChildren(findElement("#summary"), hasImages && [formatCount(page.item_count, "image"), verdictCounts]);
}

/** Without `pageNumber`, go to the first page on which an image has no verdict. */
async function goToPage(pageNumber) {
  await loadImages(pageNumber);
  if (pageNumber) history.replaceState(null, "", formatQueryString({ page: page.number }));
  renderPagination(page, (targetNumber) => enqueueAction(() => goToPage(targetNumber)));
  tiles = images.map(createTile);
  setChildren(findElement("#image-tiles"), tiles);
  selectTile(Math.max(images.findIndex((image) => !image.verdict), 0));
}

function createTile(image, index) {
  const toggleVerdict = (verdict) => saveVerdict(index, images[index].verdict === verdict ? null : verdict);
  const createVerdictButton = (verdict, keyHint) =>
    createButton(verdict, () => enqueueAction(() => toggleVerdict(verdict)), { keyHint, value: verdict });
  const ocrText = getOcrText(image);
  return createElement(
    "article.tile.panel",
    { onclick: () => selectTile(index) },
    createElement("div.image-container", createImageFrame(image)),
    createElement("h2", image.anchor_label),
    createElement("p.small.muted", { title: ocrText }, ocrText ? `OCR text: ${ocrText}` : "OCR found no text."),
    createElement("footer.row", createVerdictButton("keep", "k"), createVerdictButton("drop", "d")),
  );
}

/** Also update every tile to show its current verdict. */
function selectTile(index) {
  selectedIndex = index;
  for (const [tileIndex, tile] of tiles.entries()) {
    const { verdict } = images[tileIndex];
    tile.ariaCurrent = tileIndex === selectedIndex;
    tile.dataset.verdict = verdict ?? "";
    for (const button of tile.querySelectorAll("button")) button.ariaPressed = button.value === verdict;
  }
  tiles[index]?.scrollIntoView({ block: "nearest" });
}

async function moveSelection(offset) {
  if (images[selectedIndex + offset]) return selectTile(selectedIndex + offset);
  const pageNumber = page.number + offset;
  if (pageNumber < 1 || pageNumber > page.page_count) return selectTile(selectedIndex);
  await goToPage(pageNumber);
  selectTile(offset > 0 ? 0 : images.length - 1);
}

/** A null `verdict` retracts the previous one. */
async function saveVerdict(index, verdict) {
  await saveAnnotation("image-verdicts", { image_id: images[index].image_id, verdict });
  await loadImages(page.number); // After a retraction, the verdict from a checklist file may apply again.
  selectedIndex = index;
  await moveSelection(verdict ? 1 : 0);
}

/** Saving advances the selection, so if the selected image has no verdict, undo that of the previous image. */
async function undoVerdict() {
  if (!images[selectedIndex].verdict) await moveSelection(-1);
  await saveVerdict(selectedIndex, null);
}

const shortcutActions = {
  k: () => saveVerdict(selectedIndex, "keep"),
  d: () => saveVerdict(selectedIndex, "drop"),
  u: undoVerdict,
  ArrowLeft: () => moveSelection(-1),
  ArrowRight: () => moveSelection(1),
};
bindShortcuts(() => (images.length ? shortcutActions : {}));
enqueueAction(() => goToPage(new URLSearchParams(location.search).get("page")));
