// Helpers that create DOM elements. Strings become text nodes, so dataset content is never parsed as HTML.

export const findElement = (selector) => document.querySelector(selector);

/**
 * Create an element from a tag name with optional classes, an optional object of properties, and children:
 * `createElement("p.muted", { title: "…" }, child, …)`.
 */
export function createElement(tagAndClasses, ...children) {
  const [tag, ...classes] = tagAndClasses.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  return setChildren(element, ...children);
}

/** Replace the children of `element`, and return it. Arrays are flattened, and falsy children are omitted. */
export function setChildren(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export const formatNumber = (number) => number.toLocaleString("en");

export const formatCount = (count, noun) => `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;

/** `keyHint` is the keyboard shortcut to display. The remaining options are properties of the element. */
export function createButton(label, onclick, { keyHint, ...properties } = {}) {
  const hint = keyHint && createElement("kbd", keyHint);
  return createElement("button", { type: "button", onclick, ...properties }, label, hint);
}

export function renderPagination({ number, page_count: pageCount }, goToPage) {
  const onchange = (event) => goToPage(Number(event.target.value));
  for (const container of document.querySelectorAll(".pagination")) {
    container.hidden = pageCount === 1;
    setChildren(
      container,
      createButton("Previous", () => goToPage(number - 1), { disabled: number === 1 }),
      createElement("input", { type: "number", min: 1, max: pageCount, value: number, ariaLabel: "Page", onchange }),
      `of ${formatNumber(pageCount)}`,
      createButton("Next", () => goToPage(number + 1), { disabled: number === pageCount }),
    );
  }
}
