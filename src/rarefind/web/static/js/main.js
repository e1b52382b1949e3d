// Starts the page, and shows whatever the address names.
//
// A page is made by a function of (route, signal), and is {element, shortcuts?, show?(route)}.
// The signal aborts when the page is left.

import { activity } from "./activity.js";
import { header, showCurrentPage } from "./header.js";
import { openHelp } from "./help.js";
import { browsePage } from "./pages/browse.js";
import { collectionPage } from "./pages/collection.js";
import { conceptsPage } from "./pages/concepts.js";
import { searchPage } from "./pages/search.js";
import { sortPage } from "./pages/sort.js";
import { currentRoute } from "./route.js";
import { focusSearchBox, showQuery } from "./search/box.js";
import { outbox } from "./search/outbox.js";
import { userName } from "./session.js";
import { failure, spinner } from "./ui/controls.js";
import { h } from "./ui/dom.js";
import { dispatch } from "./ui/keys.js";
import { askWhoMarks } from "./user.js";

const PAGES = new Map([
  ["search", searchPage],
  ["sort", sortPage],
  ["concepts", conceptsPage],
  ["collection", collectionPage],
]);

let page = { element: h("main") };
let place;
let leaving;

function mount(next) {
  page.element.replaceWith(next.element);
  page = next;
}

async function showRoute() {
  const route = currentRoute();
  if (place === `${route.page}/${route.key}`) return page.show?.(route);
  place = `${route.page}/${route.key}`;
  leaving?.abort();
  const { signal } = (leaving = new AbortController());
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  showCurrentPage(route.page);
  document.title = "rarefind";
  if (route.page !== "search") showQuery(null);
  mount({ element: h("main.scrolls", {}, spinner()) });
  try {
    if (!activity.latest) await activity.poll();
    if (!activity.latest) throw activity.error;
    const next = await (PAGES.get(route.page) ?? browsePage)(route, signal);
    signal.throwIfAborted();
    mount(next);
    page.show?.(currentRoute());
  } catch (error) {
    if (signal.aborted) return;
    place = null;
    mount({ element: h("main.scrolls", {}, failure(error, showRoute)) });
  }
}

document.addEventListener("keydown", (event) => {
  const isInDialog = event.target.closest("dialog") || document.querySelector("dialog[open]");
  // While a new search is on its way, keys must not mark the old one.
  const own = document.body.classList.contains("searching") ? {} : page.shortcuts;
  if (!isInDialog) dispatch(event, { "/": focusSearchBox, "?": openHelp, ...own });
});
addEventListener("hashchange", showRoute);
addEventListener("beforeunload", (event) => outbox.error && event.preventDefault());

document.body.append(header, page.element);
outbox.flush();
await showRoute();
if (!userName()) askWhoMarks();
