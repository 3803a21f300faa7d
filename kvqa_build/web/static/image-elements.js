// Render an image with its OCR boxes.

import { formatQueryString } from "./api.js";
import { createElement } from "./dom.js";

const getImageUrl = (image) => `/image${formatQueryString({ id: image.image_id })}`;

export const getOcrText = (image) => image.words.map((word) => word.text).join(" ");

export function createImageFrame(image) {
  const createPlaceholder = () => createElement("div.image-frame.missing", "No image file");
  if (!image.has_file) return createPlaceholder();
  const onerror = () => frame.replaceWith(createPlaceholder());
  const imageElement = createElement("img", { src: getImageUrl(image), alt: "", loading: "lazy", onerror });
  const frame = createElement("div.image-frame", imageElement, image.words.map(createOcrBox));
  // The boxes are positioned relative to the frame, so it must have the aspect ratio of the image.
  frame.style.setProperty("--aspect-ratio", image.width / image.height);
  return frame;
}

/** Return the image as a link to its full-size version, with its OCR text and credit as the caption. */
export function createImageFigure(image) {
  const ocrText = getOcrText(image);
  const credit = [image.credit, image.licence].filter(Boolean).join(", ");
  const linkProperties = { href: getImageUrl(image), target: "_blank", ariaLabel: "Open the image at full size" };
  const frame = createImageFrame(image);
  return createElement(
    "figure",
    image.has_file ? createElement("a", linkProperties, frame) : frame,
    createElement(
      "figcaption.muted",
      ocrText && createElement("p.ocr-text", `OCR text: ${ocrText}`),
      credit && createElement("p", credit),
    ),
  );
}

function createOcrBox({ text, box: [left, top, right, bottom] }) {
  const element = createElement("span.ocr-box", { title: text });
  element.style.inset = [top, 1 - right, 1 - bottom, left].map((fraction) => `${100 * fraction}%`).join(" ");
  return element;
}
