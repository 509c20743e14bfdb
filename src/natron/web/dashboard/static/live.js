// Keep a page up to date: fetch it again, and swap in those parts marked data-live that have changed.
"use strict";

const liveParts = (page) => [...page.querySelectorAll("[data-live]")];
const interval = (page) => page.querySelector("main").dataset.refresh * 1000;
// As the server last sent them, so that a part which the reader has only unfolded is left alone.
const sent = new Map(liveParts(document).map((part) => [part.id, part.outerHTML]));
let lastSent = 0;

async function refresh() {
  const answer = await fetch(location.href, { signal: AbortSignal.timeout(30000) });
  // The login has ended, or what the page shows is gone; the server's own page says which.
  if (answer.status >= 400 && answer.status < 500) location.reload();
  if (!answer.ok) throw new Error(answer.statusText);
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  for (const part of liveParts(page)) {
    const shown = document.getElementById(part.id);
    if (sent.get(part.id) !== part.outerHTML && !isInUse(shown)) {
      sent.set(part.id, part.outerHTML);
      swap(shown, part);
    }
  }
  return interval(page);
}

// Keep the keyboard's place, and what the reader has folded or unfolded.
function swap(shown, part) {
  const focused = shown.contains(document.activeElement) && document.activeElement;
  const twin = (element) => [...part.querySelectorAll(element.localName)].find((it) => identity(it) === identity(element));
  for (const summary of shown.querySelectorAll("summary[data-toggled]")) {
    const same = twin(summary);
    if (same) [same.parentElement.open, same.dataset.toggled] = [summary.parentElement.open, ""];
  }
  shown.replaceWith(part);
  if (!focused) return;
  const next = (focused !== shown && twin(focused)) || Object.assign(part, { tabIndex: -1 });
  next.focus({ preventScroll: true });
}

function identity(element) {
  return element.getAttribute("href") ?? element.value ?? element.querySelector(".name")?.textContent;
}

function isInUse(part) {
  const selection = getSelection();
  return part.matches(":active") || (!selection.isCollapsed && part.contains(selection.anchorNode));
}

async function keep(wait) {
  const stale = document.getElementById("stale");
  for (;;) {
    await new Promise((resume) => setTimeout(resume, wait));
    if (document.hidden) continue;
    try {
      wait = await refresh();
      stale.hidden = true;
    } catch {
      stale.hidden = false;
    }
  }
}

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (Date.now() - lastSent < 2000 || (question && !confirm(question))) event.preventDefault();
  else if (event.target.method === "post") lastSent = Date.now(); // a double click sends it once
});
document.addEventListener("click", (event) => event.target.closest("summary")?.toggleAttribute("data-toggled", true));
window.addEventListener("pageshow", () => (lastSent = 0));

if (sent.size) keep(interval(document));
