// The console's script. The server writes all HTML. This keeps it fresh, posts the forms and shows the log.
import "./editor.js";
import "./forms.js";
import "./log.js";
import { reconnect } from "./live.js";
import { on, soon } from "./page.js";

on("click", "#theme", () => {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = root.dataset.theme = dark ? "light" : "dark";
});

on("change", "[data-submits]", (field) => field.form.submit());

on("input", "[data-narrows]", soon(120, (form) => {
  const address = new URL(form.action);
  address.search = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  history.replaceState(null, "", address);
  reconnect();
}));

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("[aria-keyshortcuts='/']");
  if (event.key === "/" && search && !event.target.closest("input, textarea, select, dialog")) {
    event.preventDefault();
    search.focus();
  }
});
