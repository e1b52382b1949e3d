// The collection: what it holds, how indexing goes, what was skipped, and what the log has taught.

import { activity, indexingSummary } from "../activity.js";
import { get, post } from "../api.js";
import { button, facts, statistic } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { counted, number } from "../ui/format.js";
import { reporting } from "../ui/toast.js";

const starter = (path) => reporting(async () => (await post(path), activity.poll()));

const card = (title, control, ...content) =>
  h("section.card", { "aria-label": title }, h("header", {}, h("h2", {}, title), control), content);

function indexing(job, { folders, missing }) {
  return [
    job.running &&
      h("progress", {
        value: job.total && job.done ? job.done / job.total : null,
        "aria-label": "Indexing",
      }),
    job.error && h("p.error", {}, job.error),
    h(
      "p",
      {},
      job.running
        ? indexingSummary(job)
        : folders.length
          ? "Not indexing now."
          : "No folder has been indexed.",
    ),
    missing &&
      h("p", {}, `${counted(missing, "picture")} can no longer be found. Their marks are kept.`),
    folders.length &&
      h(
        "ul.paths",
        {},
        folders.map((folder) => h("li", {}, folder)),
      ),
    h(
      "p.muted",
      {},
      "To add a folder, run ",
      h("code", {}, "rarefind index FOLDER"),
      ". It can run beside this page.",
    ),
  ];
}

function learning(job, { learning: report, learned_models: models }) {
  const gain =
    report?.gain != null &&
    report.gain.toLocaleString("en", {
      style: "percent",
      signDisplay: "always",
      maximumFractionDigits: 1,
    });
  return [
    job.running && h("progress", { "aria-label": "Learning" }),
    job.error && h("p.error", {}, job.error),
    gain &&
      statistic(
        gain,
        `on held-out searches: mean average precision from ${report.before.toFixed(3)} to ${report.after.toFixed(3)}`,
      ),
    report &&
      h(
        "p",
        {},
        `Last tried on ${counted(report.marks, "mark")} in ${counted(report.searches, "search", "searches")}. ${report.reason}`,
      ),
    h("p", {}, models ? "A learned model is in use." : "No learned model is in use."),
    h(
      "p.muted",
      {},
      "Every mark helps later searches. Learning runs by itself as the log grows, and its result is used only if it helps searches that were held out.",
    ),
  ];
}

function skipped(groups) {
  const group = ({ reason, count, paths }) =>
    h(
      "details",
      { open: groups.length <= 3 && count <= 5 },
      h("summary", {}, h("strong", {}, counted(count, "file")), `: ${reason}`),
      h(
        "ul.paths",
        {},
        paths.map((path) => h("li", {}, path)),
      ),
      count > paths.length &&
        h("p.muted", {}, "To list them all, run ", h("code", {}, "rarefind status --skipped")),
    );
  return groups.length ? groups.map(group) : h("p.muted", {}, "No file was skipped.");
}

export async function collectionPage(route, signal) {
  const parts = {
    counts: h(".card.statistics"),
    indexing: h(".lines"),
    learning: h(".lines"),
    skipped: h(".lines"),
  };
  const index = button("Look for new pictures", starter("/indexing"), { symbol: "refresh" });
  const learn = button("Learn now", starter("/learning"), { symbol: "chart" });
  let [collection, shownActivity, shownSkipped] = [];

  async function show() {
    const now = activity.latest;
    if (JSON.stringify(now) === shownActivity) return;
    shownActivity = JSON.stringify(now);
    collection = await get("/collection");
    const counts = {
      picture: collection.images,
      region: collection.regions,
      concept: collection.concepts,
      mark: collection.marks,
    };
    fill(
      parts.counts,
      Object.entries(counts).map(([label, count]) =>
        statistic(number(count), count === 1 ? label : `${label}s`),
      ),
    );
    fill(parts.indexing, indexing(now.indexing, collection));
    fill(parts.learning, learning(now.learning, collection));
    index.disabled = now.indexing.running || !(collection.folders.length || now.indexing.error);
    learn.disabled = now.learning.running || !collection.marks;
    // Building the lists again would close those that are open.
    if (JSON.stringify(collection.skipped) !== shownSkipped)
      fill(parts.skipped, skipped(collection.skipped));
    shownSkipped = JSON.stringify(collection.skipped);
  }

  await show();
  activity.addEventListener("change", reporting(show), { signal });
  document.title = "Collection · rarefind";
  const about = facts([
    ["Kept in", collection.path],
    ["Encoder", collection.encoder],
    ["For programs", h("a", { href: "/docs" }, "HTTP API")],
  ]);
  const page = h(
    ".page.narrow",
    {},
    h("header", {}, h("h1", {}, "Collection")),
    parts.counts,
    card("Indexing", index, parts.indexing),
    card("What the log has taught", learn, parts.learning),
    card("Skipped files", null, parts.skipped),
    card("About", null, about),
  );
  return { element: h("main.scrolls", {}, page) };
}
