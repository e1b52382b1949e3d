// The bar at the top: the search box, the other pages, and what the server is doing.

import { activity, indexingSummary } from "./activity.js";
import { signIn } from "./api.js";
import { openHelp } from "./help.js";
import { searchBox } from "./search/box.js";
import { prefer, preference } from "./session.js";
import { iconButton } from "./ui/controls.js";
import { h } from "./ui/dom.js";
import { icon } from "./ui/icons.js";
import { userButton } from "./user.js";

const status = h("a.status", { hidden: true });
const links = [
  ["concepts", "Concepts", "concept"],
  ["collection", "Collection", "folder"],
].map(([page, label, symbol]) =>
  h(
    "a.button.quiet.shrinks",
    { href: `#/${page}`, "aria-label": label },
    icon(symbol),
    h("span.label", {}, label),
  ),
);

function showTheme() {
  document.documentElement.dataset.theme = preference("theme");
}

/** From the system's look to the other one, and back. */
function switchTheme() {
  const other = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  prefer("theme", preference("theme") === other ? "system" : other);
  showTheme();
}

function showStatus() {
  const { error, latest } = activity;
  const { indexing, importing, learning } = latest ?? {};
  const isSignedOut = error?.status === 401;
  const problem = error
    ? isSignedOut
      ? "Sign in again"
      : "Server not reached"
    : (indexing.error && "Indexing stopped") || (importing.error && "Import failed");
  const work =
    !error &&
    (indexingSummary(latest) ||
      (importing.running && "Importing") ||
      (learning.running && "Learning"));
  status.hidden = !problem && !work;
  status.href = "#/collection";
  status.onclick = isSignedOut ? () => (signIn(), false) : null;
  status.title = error?.message ?? (problem || work || "");
  status.classList.toggle("problem", Boolean(problem));
  status.textContent = problem || work || "";
}

export function showCurrentPage(page) {
  for (const link of links) link.ariaCurrent = link.hash === `#/${page}` ? "page" : null;
}

export const header = h(
  "header.top",
  {},
  h(
    "a.brand",
    { href: "#/", "aria-label": "rarefind: all pictures" },
    h("img", { src: "/static/icon.svg", alt: "" }),
    h("span", {}, "rarefind"),
  ),
  searchBox,
  h(".status-slot", {}, status),
  h(
    "nav",
    { "aria-label": "Pages" },
    links,
    userButton,
    iconButton("Light or dark", switchTheme, { symbol: "theme", kind: "quiet.theme" }),
    iconButton("Keys", openHelp, { symbol: "keys", key: "?", kind: "quiet.for-keyboards" }),
  ),
);

activity.addEventListener("change", showStatus);
showTheme();
