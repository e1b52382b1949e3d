// The collection: what it holds, its folders, what goes in and out, and what the log has taught.

import { activity, indexingSummary } from "../activity.js";
import { download, get, send, url } from "../api.js";
import { openClocks } from "../export/clocks.js";
import { openExport } from "../search/export.js";
import { outbox } from "../search/outbox.js";
import { session } from "../session.js";
import { button, facts, statistic } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { counted, number } from "../ui/format.js";
import { reporting } from "../ui/toast.js";
import { addFolder, addTiles, dropFolder, relinkFolder } from "../upkeep/folders.js";
import { importFacts, openImport, openRestore } from "../upkeep/import.js";

const command = (method, path) =>
  reporting(async () => (await send(method, path), activity.poll()));

export const indexAgain = command("POST", "/indexing");

export const progressBar = ({ running, done, total }) =>
  running &&
  h("progress", { value: total && done ? done / total : null, "aria-label": "Progress" });

const buttons = (...some) => h(".buttons", {}, some);

const card = (title, control, ...content) =>
  h("section.card", { "aria-label": title }, h("header", {}, h("h2", {}, title), control), content);

function indexing(now, missing) {
  return [
    progressBar(now.indexing),
    now.indexing.error && h("p.error", {}, now.indexing.error),
    h("p", {}, indexingSummary(now) ?? "Not indexing now."),
    missing &&
      h("p", {}, `${counted(missing, "picture")} can no longer be found. Their marks are kept.`),
  ];
}

function folderList(folders) {
  const row = ({ path, is_offline: isOffline, is_tiled: isTiled }) =>
    h(
      ".folder",
      { role: "group", "aria-label": path },
      h(
        "p",
        {},
        path,
        isTiled && h("span.muted", {}, " with tiles"),
        isOffline &&
          h("span.error", {}, " is offline or has moved. Connect its drive, or relink it."),
      ),
      session.is_owner &&
        buttons(
          !isTiled && button("Tiles", () => addTiles(path)),
          button("Relink", () => relinkFolder(path)),
          button("Drop", () => dropFolder(path)),
        ),
    );
  return [
    folders.length ? folders.map(row) : h("p", {}, "No folder has been added."),
    session.is_owner
      ? buttons(button("Add a folder", addFolder, { symbol: "add", kind: "primary" }))
      : h(
          "p.muted",
          {},
          "Whoever started the server can change folders, import and restore, through their own link.",
        ),
  ];
}

function importing(job) {
  return [
    job.running && [progressBar(job), h("p", {}, "Importing")],
    job.error && h("p.error", {}, job.error),
    job.report && [h("h3", {}, "The latest import"), importFacts(job.report)],
  ];
}

function inAndOut() {
  const saving = (label, path) =>
    button(
      label,
      reporting(async () => (await outbox.settle(), download(url(path)))),
      { symbol: "download" },
    );
  return [
    buttons(
      session.is_owner && button("Import", openImport, { symbol: "upload" }),
      button("Export all concepts", () => openExport(null), { symbol: "download" }),
      button("Camera clocks", () => openClocks()),
      saving("Export the log", "/log"),
      saving("Export the vectors", "/vectors"),
    ),
    buttons(
      saving("Back up", "/backup"),
      session.is_owner && button("Restore", openRestore, { symbol: "undo" }),
    ),
    h("p.muted", {}, "A backup holds every mark, concept and vector, but not the pictures."),
    session.notice && h("p", { role: "status" }, session.notice),
  ];
}

function learning(job, report, models) {
  const gain =
    models &&
    report?.changed &&
    report.gain > 0 &&
    report.gain.toLocaleString("en", {
      style: "percent",
      signDisplay: "always",
      maximumFractionDigits: 1,
    });
  return [
    progressBar(job),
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
      "Learning runs by itself as the log grows. Its result is used only if it helps searches that were held out.",
    ),
    models && buttons(button("Roll back", command("DELETE", "/learning"), { symbol: "undo" })),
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
        h(
          "p.muted",
          {},
          "To list them all, run ",
          h("code", {}, `rarefind status --skipped -c "${session.collection}"`),
        ),
    );
  return groups.length ? groups.map(group) : h("p.muted", {}, "No file was skipped.");
}

function counts({ images, regions, concepts, standing_marks: marks }) {
  return Object.entries({ picture: images, region: regions, concept: concepts, mark: marks }).map(
    ([label, count]) => statistic(number(count), count === 1 ? label : `${label}s`),
  );
}

/** An element that is built again only when its data changes, so that it stays open and pressed. */
function part(build, selector = ".lines") {
  const element = h(selector);
  let shown;
  const show = (...data) =>
    shown !== (shown = JSON.stringify(data)) && fill(element, build(...data));
  return { element, show };
}

export async function collectionPage(route, signal) {
  const parts = {
    counts: part(counts, ".card.statistics"),
    folders: part(folderList),
    indexing: part(indexing),
    importing: part(importing),
    learning: part(learning),
    skipped: part(skipped),
  };
  const index = button("Look for new pictures", indexAgain, { symbol: "refresh" });
  const learn = button("Learn now", command("POST", "/learning"), { symbol: "chart" });
  let collection, shownState;

  async function show() {
    const now = activity.latest;
    const folders = await get("/indexed-folders");
    const state = JSON.stringify([now, folders]);
    if (state === shownState) return;
    [collection, shownState] = [await get("/collection"), state];
    parts.counts.show(collection);
    parts.folders.show(folders);
    parts.indexing.show(now, collection.missing);
    parts.importing.show(now.importing);
    parts.learning.show(now.learning, collection.learning, collection.learned_models);
    parts.skipped.show(collection.skipped);
    index.disabled = now.indexing.running || !(folders.length || now.indexing.error);
    learn.disabled = now.learning.running || !collection.marks;
  }

  await show();
  let showing = null;
  // One at a time. A failure is no news: the header says when the server is away.
  const follow = () =>
    (showing ??= show()
      .catch(() => {})
      .finally(() => (showing = null)));
  activity.addEventListener("change", follow, { signal });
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
    parts.counts.element,
    card("Folders", index, h(".lines", {}, parts.indexing.element, parts.folders.element)),
    card("In and out", null, h(".lines", {}, inAndOut(), parts.importing.element)),
    card("What the log has taught", learn, parts.learning.element),
    card("Skipped files", null, parts.skipped.element),
    card("About", null, about),
  );
  return { element: h("main.scrolls", {}, page) };
}
