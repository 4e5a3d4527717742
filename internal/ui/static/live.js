// @ts-check
// Keeps a live page current. The server sends each part's HTML as it changes, and all parts on connecting.

/**
 * Replaces a part of the page, and keeps what is unfolded and where the focus is.
 * @param {string} id
 * @param {string} html
 */
function replacePart(id, html) {
  const part = document.getElementById(id);
  if (!part) return;
  const focused = part.contains(document.activeElement) ? document.activeElement?.id : "";
  const unfolded = [...part.querySelectorAll("details[id][open]")].map((details) => details.id);
  part.innerHTML = html;
  for (const name of unfolded) document.getElementById(name)?.setAttribute("open", "");
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

/** @type {EventSource | undefined} */
let stream;
/**
 * The parts that arrive while a button is down wait here, or the click would be lost.
 * @type {Map<string, string> | undefined}
 */
let held;

/** @param {boolean} isOffline */
function showOffline(isOffline) {
  document.getElementById("offline")?.toggleAttribute("hidden", !isOffline);
}

// A browser allows six connections to one server, so a hidden tab gives its own up.
function follow() {
  stream?.close();
  if (document.hidden || !("live" in document.body.dataset)) return;
  stream = new EventSource(location.href);
  stream.onopen = () => showOffline(false);
  stream.onerror = () => showOffline(true);
  stream.onmessage = (message) => {
    /** @type {[string, string]} */
    const [id, html] = JSON.parse(message.data);
    if (held) held.set(id, html);
    else replacePart(id, html);
  };
  stream.addEventListener("end", () => {
    delete document.body.dataset.live;
    stream?.close();
  });
}

function release() {
  setTimeout(() => {
    held?.forEach((html, id) => replacePart(id, html));
    held = undefined;
  });
}

document.addEventListener("pointerdown", (event) => {
  if (event.button === 0) held ??= new Map();
});
document.addEventListener("pointerup", release);
document.addEventListener("pointercancel", release);
document.addEventListener("visibilitychange", follow);
document.addEventListener("keydown", (event) => {
  const sends = event.key === "Enter" && (event.ctrlKey || event.metaKey);
  if (sends && event.target instanceof HTMLTextAreaElement) event.target.form?.requestSubmit();
});
follow();
