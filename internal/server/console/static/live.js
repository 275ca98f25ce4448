// The page's own address, asked for as a stream of events, gives each part again whenever it changes.
import { update } from "./page.js";

const retryPause = 3000;
// The server speaks at least every ten seconds, so a longer silence means that the connection has died unnoticed.
const longestSilence = 25000;

const banner = document.getElementById("connection");

// warn shows the banner, or with no text hides it.
export function warn(text, signedOut = false) {
  if (!banner) return;
  banner.hidden = !text;
  banner.firstElementChild.textContent = text;
  banner.lastElementChild.hidden = !signedOut;
  document.body.toggleAttribute("data-stale", Boolean(text));
}

let stream, timer;

// reconnect follows the page's present address. A hidden tab holds no connection, since a browser allows a host only six.
export function reconnect() {
  stream?.close();
  clearTimeout(timer);
  if (document.hidden || !document.body.hasAttribute("data-live")) return;
  stream = new EventSource(location.href);
  const lose = (text, signedOut) => {
    stream.close();
    warn(text, signedOut);
    clearTimeout(timer);
    timer = setTimeout(reconnect, retryPause);
  };
  const disconnect = () => lose("Disconnected from the console's server, so this page may be out of date. Trying again…");
  const hear = (type, handle) => stream.addEventListener(type, (event) => {
    clearTimeout(timer);
    timer = setTimeout(disconnect, longestSilence);
    handle(JSON.parse(event.data));
  });
  hear("part", update);
  hear("standing", (outage) => warn(outage));
  hear("problem", (problem) => lose(problem.text, problem.signedOut));
  stream.onerror = disconnect;
}

document.addEventListener("visibilitychange", reconnect);
addEventListener("pageshow", reconnect);
addEventListener("beforeunload", () => stream && (stream.onerror = () => setTimeout(reconnect, retryPause)));
addEventListener("pagehide", () => stream?.close());
