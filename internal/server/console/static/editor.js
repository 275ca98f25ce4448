// The editor's line numbers and marks, and the parts of a short form that a choice makes needless.
import { on } from "./page.js";

// Past this, numbering the lines would slow the typing.
const mostLines = 20000;

function refresh() {
  for (const group of document.querySelectorAll("fieldset[data-unless]")) {
    group.disabled = Boolean(group.form.elements[group.dataset.unless]?.value.trim());
  }
  for (const field of document.querySelectorAll(".field:has(.findings)")) {
    field.querySelector("input, textarea").ariaInvalid = field.querySelector(".error") ? "true" : null;
  }
  const gutter = document.querySelector(".gutter");
  if (!gutter) return;
  const count = Math.min(gutter.nextElementSibling.value.split("\n").length, mostLines);
  for (let have = gutter.childElementCount; have > count; have--) gutter.lastChild.remove();
  for (let have = gutter.childElementCount; have < count; have++) {
    gutter.append(Object.assign(document.createElement("div"), { textContent: have + 1 }));
  }
  for (const marked of gutter.querySelectorAll(".bad, .wary")) Object.assign(marked, { className: "", title: "" });
  for (const finding of document.querySelectorAll("#verdict [data-line]")) {
    const number = gutter.children[finding.dataset.line - 1];
    if (number && number.className !== "bad") {
      Object.assign(number, { className: finding.matches(".bad") ? "bad" : "wary", title: finding.innerText });
    }
  }
}

on("input", "#editor", refresh);
document.addEventListener("updated", refresh);
addEventListener("pageshow", refresh);

document.addEventListener("scroll", ({ target }) => {
  if (target.matches?.(".code textarea")) target.previousElementSibling.scrollTop = target.scrollTop;
}, { capture: true });

on("click", "[data-goes-to]", (button) => {
  const text = document.querySelector(".code textarea");
  const lines = text.value.split("\n").slice(0, button.dataset.goesTo);
  const end = lines.join("\n").length;
  text.focus();
  text.setSelectionRange(end - lines.at(-1).trimStart().length, end);
  text.scrollTop = (lines.length - 5) * parseFloat(getComputedStyle(text).lineHeight);
});
