// Keeps a page up to date. It never moves a button under the pointer, and never
// drops what someone has typed.
"use strict";

const pollMillis = 2000;
const news = document.getElementById("news");

function roughly(s) {
  if (s >= 48 * 3600) return `${Math.floor(s / 86400)} days`;
  if (s >= 3600) return `${Math.floor(s / 3600)} h ${Math.floor((s % 3600) / 60)} min`;
  return s >= 60 ? `${Math.floor(s / 60)} min` : `${s} s`;
}

// The server says how far off each time is, since the browser's clock may be wrong.
function tick() {
  for (const clock of document.querySelectorAll("[data-in]")) {
    clock.dataset.at ??= Date.now() + 1000 * clock.dataset.in;
    const s = Math.floor((clock.dataset.at - Date.now()) / 1000);
    if (clock.matches(".left")) clock.textContent = s > 0 ? `${roughly(s)} left` : "expired";
    else clock.textContent = s > -60 ? "just now" : `${roughly(-s)} ago`;
  }
}

function retire(card) {
  card.classList.add("retired");
  for (const control of card.querySelectorAll("button, textarea")) control.disabled = true;
  const clock = card.querySelector(".left");
  clock.removeAttribute("data-in");
  clock.textContent = "no longer waiting";
}

// A new request goes to the end, and one that was decided elsewhere keeps its place.
function mergeRequests(fresh) {
  const shown = document.getElementById("requests");
  const latest = fresh.getElementById("requests");
  if (!shown) return;
  for (const card of shown.querySelectorAll(".request:not(.retired)")) {
    if (!fresh.getElementById(card.id) && !latest.hasAttribute("data-partial")) retire(card);
  }
  for (const card of [...latest.children]) {
    if (!document.getElementById(card.id)) shown.append(card);
  }
}

function replaceLiveParts(fresh) {
  for (const part of document.querySelectorAll("[data-live]")) {
    const latest = fresh.getElementById(part.id);
    if (latest.isEqualNode(part)) continue;
    if (part.querySelector(".actions button")) {
      if (latest.dataset.entries !== part.dataset.entries) news.dataset.stale = "This saga has moved on. Reload to see how.";
      continue;
    }
    const stops = "a, button";
    const focused = [...part.querySelectorAll(stops)].indexOf(document.activeElement);
    part.replaceWith(latest);
    latest.querySelectorAll(stops)[focused]?.focus({ preventScroll: true });
  }
}

function showWaitingInTitle() {
  const waiting = document.querySelectorAll("#requests .request:not(.retired)").length;
  document.title = (waiting ? `(${waiting}) ` : "") + document.title.replace(/^\(\d+\) (?=Inbox)/, "");
}

async function poll() {
  let trouble = "";
  try {
    const headers = { "Sagalog-Version": document.body.dataset.version };
    // A redirect leads to the sign-in page of the program around the console.
    const answer = await fetch(location.href, { headers, redirect: "manual", signal: AbortSignal.timeout(60000) });
    if (answer.status === 200) {
      const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
      mergeRequests(fresh);
      replaceLiveParts(fresh);
      showWaitingInTitle();
      document.body.dataset.version = fresh.body.dataset.version;
    } else if (answer.status === 401 || answer.type === "opaqueredirect") {
      trouble = "You are signed out. Reload to sign in again.";
    } else if (answer.status === 403) {
      trouble = "You may no longer see this page, so it may be out of date.";
    } else if (answer.status !== 204) {
      trouble = "The server has trouble, so this page may be out of date.";
    }
  } catch {
    trouble = "The server cannot be reached, so this page may be out of date.";
  }
  const message = trouble || news.dataset.stale || "";
  if (news.textContent !== message) news.textContent = message;
  setTimeout(poll, pollMillis);
}

// A double click must not post twice.
let postedAt = -Infinity;
document.addEventListener("submit", (event) => {
  if (event.timeStamp - postedAt < 1000) event.preventDefault();
  else postedAt = event.timeStamp;
});

showWaitingInTitle();
tick();
setInterval(tick, 1000);
if (document.body.dataset.version) setTimeout(poll, pollMillis);
