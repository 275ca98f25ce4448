// The log viewer. The server searches, and sends lines as JSON, which are only ever shown as text.
import { soon } from "./page.js";

const mostLines = 5000;
const retryPause = 3000;

function view(viewer) {
  const [form, lines, standing] = viewer.children;
  const { log, search, follow } = form.elements;
  const download = form.querySelector("[download]");
  let stream, timer, lastFrom, count, ended;

  const add = (className, ...content) => {
    const line = Object.assign(document.createElement("div"), { className });
    line.append(...content);
    lines.append(line);
  };

  // Every second piece of a line is a match.
  const marked = (piece, i) => (i % 2 ? Object.assign(document.createElement("mark"), { textContent: piece }) : piece);

  const describe = (state) => {
    const found = `${count.toLocaleString()} ${search.value ? "matching " : ""}line${count === 1 ? "" : "s"}`;
    const cut = count > mostLines ? ", of which the latest are shown. Search and Download cover all" : "";
    standing.textContent = `${found}${cut}. ${state}`;
  };

  const take = (batch) => {
    count += batch.skipped ?? 0;
    if (batch.skipped) lines.replaceChildren();
    for (const line of batch.lines ?? []) {
      if (line.said) {
        add("said", line.said);
        continue;
      }
      if (line.from && line.from !== lastFrom) add("from", line.from);
      lastFrom = line.from;
      count++;
      add("", ...line.pieces.map(marked));
    }
    for (let have = lines.childElementCount; have > mostLines; have--) lines.firstChild.remove();
    if (follow.checked) lines.scrollTop = lines.scrollHeight;
    describe(batch.waiting ? `Waiting: ${batch.waiting}` : "Following…");
  };

  const open = () => {
    stream?.close();
    clearTimeout(timer);
    if (document.hidden) return;
    const query = new URLSearchParams({ log: log.value, search: search.value });
    download.search = new URLSearchParams({ log: log.value });
    ended = false;
    standing.textContent = "Loading…";
    stream = new EventSource(`${viewer.dataset.address}?${query}`);
    stream.onopen = () => {
      [count, lastFrom] = [0, ""];
      lines.replaceChildren();
    };
    const end = (state) => {
      stream.close();
      ended = true;
      describe(state);
    };
    stream.addEventListener("lines", (event) => take(JSON.parse(event.data)));
    stream.addEventListener("end", () => end("This is the end."));
    stream.addEventListener("problem", (event) => end(JSON.parse(event.data).text));
    stream.onerror = () => {
      stream.close();
      standing.textContent = "Disconnected. Trying again…";
      timer = setTimeout(open, retryPause);
    };
  };

  const choose = soon(250, () => {
    const address = new URL(location);
    for (const field of [log, search]) {
      if (field.value) address.searchParams.set(field.name, field.value);
      else address.searchParams.delete(field.name);
    }
    history.replaceState(null, "", address);
    open();
  });

  form.addEventListener("input", ({ target }) => {
    if (target !== follow) choose();
    else if (follow.checked) lines.scrollTop = lines.scrollHeight;
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    choose();
  });
  lines.addEventListener("scroll", () => {
    follow.checked = lines.scrollHeight - lines.scrollTop - lines.clientHeight < 40;
  });
  document.addEventListener("visibilitychange", () => ended || open());
  open();
}

document.querySelectorAll("#log").forEach(view);
