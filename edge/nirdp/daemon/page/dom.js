// Strings become text nodes here and nowhere else, so users' text is never read as markup.

export const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const notice = (problem, tone = "bad") =>
  html("p", { class: `notice ${tone}` }, html("strong", {}, problem.cause), " ", problem.remedy);

/** Run an action, and show its failure in the element `id`. */
export async function reporting(id, action) {
  byId(id).replaceChildren();
  try {
    return await action();
  } catch (error) {
    if (!error.remedy) throw error;
    byId(id).replaceChildren(notice(error));
  }
}

/** Unlike `disabled`, this keeps the keyboard's focus on the button between spots. */
export const hold = (button, held) => button.setAttribute("aria-disabled", Boolean(held));
export const isHeld = (button) => button.getAttribute("aria-disabled") === "true";

export const figure = (value) => (Math.abs(value) >= 99.95 ? value.toFixed(0) : value.toPrecision(3));

export const dateTime = (time) =>
  new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
