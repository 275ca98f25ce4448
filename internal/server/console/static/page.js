// Changing the page in place, so that the focus, a selection and the scroll position stay.

// on handles an event of any element that matches, also of one that is added later.
export function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });
}

// soon returns a function that runs once its calls have paused for so many milliseconds.
export function soon(pause, run) {
  let timer;
  const later = (...values) => {
    later.cancel();
    timer = setTimeout(run, pause, ...values);
  };
  later.cancel = () => clearTimeout(timer);
  return later;
}

// parse reads HTML that the server's templates have written. Nothing else is ever read as HTML.
export function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  showTimes(template.content);
  return template.content;
}

// update makes the elements of the page like those of the same ids in the HTML.
export function update(html) {
  for (const fresh of [...parse(html).children]) {
    const shown = document.getElementById(fresh.id);
    if (shown?.tagName === "FORM") shown.replaceWith(fresh);
    else if (shown) morph(shown, fresh);
  }
  document.dispatchEvent(new Event("updated"));
}

function morph(shown, fresh) {
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    if (shown.data !== fresh.data) shown.data = fresh.data;
    return;
  }
  for (const name of shown.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  const idOf = (node) => node.getAttribute?.("id") ?? "";
  const wanted = new Set([...fresh.children].map(idOf));
  const kept = new Map();
  for (const child of [...shown.children].filter(idOf)) {
    if (wanted.has(idOf(child))) kept.set(idOf(child), child);
    else child.remove();
  }
  let next = shown.firstChild;
  for (const child of [...fresh.childNodes]) {
    const fits = next && !idOf(next) && !idOf(child) && next.nodeName === child.nodeName;
    const match = fits ? next : kept.get(idOf(child));
    if (match && match === next) next = next.nextSibling;
    else shown.insertBefore(match ?? child, next);
    if (match) morph(match, child);
  }
  while (next) {
    const surplus = next;
    next = next.nextSibling;
    surplus.remove();
  }
}

// length writes seconds as kubectl does.
function length(seconds) {
  const two = (big, bigUnit, small, smallUnit) => big + bigUnit + (small ? small + smallUnit : "");
  const [minutes, hours, days] = [60, 3600, 86400].map((unit) => Math.floor(seconds / unit));
  if (seconds < 120) return `${seconds}s`;
  if (minutes < 180) return two(minutes, "m", minutes < 10 ? seconds % 60 : 0, "s");
  if (hours < 48) return two(hours, "h", hours < 8 ? minutes % 60 : 0, "m");
  return two(days, "d", days < 8 ? hours % 24 : 0, "h");
}

const clock = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit" });

function showTimes(root) {
  for (const element of root.querySelectorAll("time[data-shows]")) {
    const moment = new Date(element.dateTime);
    const past = Math.floor((Date.now() - moment) / 1000);
    const texts = {
      clock: () => clock.format(moment),
      age: () => length(Math.max(past, 0)),
      distance: () => (past < -5 ? `in ${length(-past)}` : `${length(Math.max(past, 0))} ago`),
    };
    const text = texts[element.dataset.shows]();
    if (element.textContent !== text) element.textContent = text;
    element.title ||= moment.toString();
  }
}

showTimes(document);
setInterval(() => document.hidden || showTimes(document), 1000);

// toast says how an action has ended. A failure stays longer.
export function toast(text, tone) {
  const line = Object.assign(document.createElement("p"), { textContent: text, className: tone });
  document.getElementById("toast").append(line);
  setTimeout(() => line.remove(), tone === "bad" ? 20000 : 8000);
}
