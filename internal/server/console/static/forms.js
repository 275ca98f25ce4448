// Forms are posted from here, so that what was typed outlasts any reply, and the lack of one.
import { warn } from "./live.js";
import { on, parse, soon, toast, update } from "./page.js";

const dialog = document.getElementById("dialog");
// unsaved is set while an editor holds something that is nowhere else.
let unsaved = false;
// posts counts them, so that the late reply to an earlier one is dropped.
let posts = 0;

// ask returns the server's answer: {next, notice}, {html} or {problem}.
async function ask(address, options = {}) {
  try {
    const reply = await fetch(address, { ...options, headers: { Accept: "application/json" } });
    const answer = await reply.json();
    if (answer.signedOut) warn("You are signed out.", true);
    else if (!document.body.hasAttribute("data-live")) warn("");
    return answer;
  } catch {
    const doubt = options.method ? " It may have got the request: look before you try again." : "";
    return { problem: "The console's server does not answer." + doubt };
  }
}

function post(form, body) {
  return ask(form.getAttribute("action"), { method: "POST", body: new URLSearchParams(body) });
}

function showProblem(form, text) {
  const place = form.querySelector(".problem");
  if (place) Object.assign(place, { textContent: text ?? "", hidden: !text });
  else if (text) toast(text, "bad");
}

const check = soon(400, async (form) => {
  const mine = ++posts;
  const answer = await post(form, [...new FormData(form), ["do", "check"]]);
  if (mine === posts && answer.html) update(answer.html);
});

on("input", "[data-checks]", (form) => {
  unsaved = true;
  if (!form.ariaBusy) posts++;
  form.querySelector("#verdict > [name=do]")?.remove();
  check(form);
});

on("submit", "form[method=post]", async (form, event) => {
  event.preventDefault();
  if (form.ariaBusy) return;
  check.cancel();
  posts++;
  form.ariaBusy = "true";
  const answer = await post(form, new FormData(form, event.submitter));
  if (answer.next) {
    unsaved = false;
    sessionStorage.notice = answer.notice ?? "";
    location.assign(new URL(answer.next, document.baseURI));
    return;
  }
  form.ariaBusy = null;
  showProblem(form, answer.problem);
  if (answer.html) {
    update(answer.html);
    document.querySelector(".field:has(.error) :is(input, textarea), #verdict:not(:empty)")?.focus();
  }
});

on("click", "[data-asks]", async (link, event) => {
  event.preventDefault();
  dialog.replaceChildren(Object.assign(document.createElement("p"), { className: "loading", textContent: "Looking at what runs…" }));
  dialog.showModal();
  const mine = ++posts;
  const answer = await ask(link.href);
  if (mine !== posts) return;
  if (answer.html) {
    dialog.replaceChildren(parse(answer.html));
    dialog.querySelector("[autofocus], input:not([type=hidden])").focus();
  } else {
    dialog.close();
    toast(answer.problem, "bad");
  }
});

on("click", "dialog [data-closes]", (_, event) => {
  event.preventDefault();
  dialog.close();
});

addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

addEventListener("pageshow", () => {
  // A page that comes back from the browser's memory is as it was left.
  for (const form of document.querySelectorAll("form[aria-busy]")) form.ariaBusy = null;
  dialog?.close();
  if (sessionStorage.notice) toast(sessionStorage.notice, "good");
  delete sessionStorage.notice;
});
