// The views of a search: each one's tab, and what it says when it is empty.

import { currentRoute, href } from "../route.js";
import { notice } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { counted, number } from "../ui/format.js";

export const VIEWS = {
  best: {
    label: "Best",
    about: "The unmarked pictures most likely to match",
    empty: ["Nothing left to mark", "Every picture here has a mark."],
  },
  teach: {
    label: "Teach me",
    about: "The pictures whose marks would teach the most",
    empty: ["Nothing left to mark", "Every picture here has a mark."],
  },
  matches: {
    label: "Matches",
    about: "The yes marks and all above the cutoff",
    empty: ["No matches yet", "Mark some of the best results yes, or drag the cutoff to the left."],
  },
  yes: {
    label: "Yes",
    about: "Marked yes",
    empty: ["No finds yet", "Pictures that you mark yes gather here."],
  },
  no: {
    label: "No",
    about: "Marked no",
    empty: ["Nothing ruled out yet", "Pictures that you mark no gather here."],
  },
  doubted: {
    label: "Doubted",
    about: "Marks that the other marks speak against",
    empty: ["No doubts", "A mark that looks like a slip beside the others would show up here."],
  },
  audit: {
    label: "Audit",
    about: "A random sample, to check the search",
    empty: ["Nothing to answer", "An audit's pictures come here, and its figures in the panel."],
  },
  new: {
    label: "New",
    about: "The unmarked matches that have arrived since the last look",
    empty: ["Nothing new", "Matches among the pictures that arrive from now on come here."],
  },
};

export const isStacked = (view) => ["best", "teach", "matches", "new"].includes(view);

export const canRejectRest = (view) => isStacked(view) || view === "audit";

export function tabs(current) {
  return Object.entries(VIEWS).map(([view, { label, about }], index) => {
    const link = { href: href({ ...currentRoute(), view }), title: `${about} (${index + 1})` };
    return h(
      "a.tab",
      {
        ...link,
        "aria-current": view === current && "page",
        hidden: ["audit", "new"].includes(view) && view !== current,
      },
      label,
      h("span.count", { "data-view": view }),
    );
  });
}

export function showTabCounts(element, { marked: { yes, no }, doubted, audit }) {
  const auditCount = element.querySelector("[data-view=audit]");
  auditCount.textContent = number(audit?.unanswered ?? 0);
  auditCount.parentElement.hidden = !audit?.unanswered && !auditCount.parentElement.ariaCurrent;
  for (const [view, count] of Object.entries({ yes, no, doubted }))
    element.querySelector(`[data-view=${view}]`).textContent = number(count);
}

export const nothingPasses = () =>
  notice("filter", "No picture passes these filters", "Try removing one.");

/** `progress` is that of the results. */
export function emptyView(view, { images, passing }) {
  if (!passing) return nothingPasses();
  const share =
    passing < images && `The filters leave ${number(passing)} of ${counted(images, "picture")}.`;
  return notice("search", ...VIEWS[view].empty, share);
}
