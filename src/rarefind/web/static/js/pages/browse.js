// The first page: the collection's pictures as they arrive, and how to begin.

import { activity, indexingSummary } from "../activity.js";
import { get, post } from "../api.js";
import { Gallery } from "../pictures/gallery.js";
import { href } from "../route.js";
import { choosePictures, focusSearchBox } from "../search/box.js";
import { nothingPasses } from "../search/views.js";
import { session } from "../session.js";
import { openSortings, startSorting } from "../sort/dialogs.js";
import { button, notice } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { counted, lastName, number } from "../ui/format.js";
import { reporting } from "../ui/toast.js";
import { addFolder } from "../upkeep/folders.js";
import { indexAgain, progressBar } from "./collection.js";
import { GROUP, Groups, groupCount } from "./groups.js";

/** Fewer pictures are taken in at a glance. */
const FEWEST_GROUPED = 200;

const sortAll = reporting(async () => {
  const sortings = await get("/sortings");
  if (sortings.length) openSortings(sortings);
  else startSorting();
});

export function emptyCollection() {
  const [{ indexing }, work] = [activity.latest, indexingSummary(activity.latest)];
  const add = session.is_owner && button("Add a folder", addFolder, { symbol: "add" });
  if (indexing.error)
    return notice("warning", "Indexing stopped", indexing.error, button("Try again", indexAgain));
  if (work)
    return notice(
      "picture",
      work,
      progressBar(indexing),
      "Pictures appear here as they are indexed.",
      add,
    );
  return notice(
    "folder",
    "No pictures yet",
    add || "Whoever started the server can add a folder, through their own link.",
    h("a", { href: "#/collection" }, "See whether files were skipped"),
  );
}

/** Ask for the first folder, or say which are away. */
const checkFolders = reporting(async (banner, signal) => {
  const folders = await get("/indexed-folders");
  signal.throwIfAborted();
  const isEmpty = !(folders.length || session.was_given_folders || activity.latest.images);
  if (isEmpty && session.is_owner) addFolder();
  const names = folders.filter((each) => each.is_offline).map(({ path }) => lastName(path));
  const more = h("a", { href: "#/collection" }, "See the folders");
  fill(banner, h("p", {}, `Offline or moved: ${names.join(", ")}.`), more).hidden = !names.length;
});

export function browsePage(route, signal) {
  const offline = h(".banner", { hidden: true });
  checkFolders(offline, signal);
  const gallery = new Gallery({ marks: null, signal });
  const { grid } = gallery;
  const count = h("h1");
  const upload = button("upload a picture", choosePictures, { kind: "link" });
  const advice = h(
    "p.muted",
    {},
    session.reads_text ? "Describe what you are looking for, " : "To search, ",
    upload,
    ", or press the lens on any picture for more like it.",
  );
  const source = {
    load: (seen, count, signal) =>
      post("/images/browse", { start: seen.length, count, filters: gallery.filters }, signal),
    empty: () => (activity.latest.images ? nothingPasses() : emptyCollection()),
  };
  const showCount = async () => {
    const [{ filters }, all] = [gallery, activity.latest.images];
    const isFiltered = Object.keys(filters).length > 0;
    const passing = isFiltered && (await post("/images/count", filters).catch(() => null));
    if (filters === gallery.filters && passing !== null)
      fill(count, isFiltered && `${number(passing)} of `, counted(all, "picture"));
  };
  let [images, shownActivity] = [activity.latest.images];
  const follow = () => {
    const isNews = shownActivity !== (shownActivity = JSON.stringify(activity.latest));
    if (grid.isExhausted && activity.latest.images !== images) {
      images = activity.latest.images;
      grid.extend();
    } else if (grid.isExhausted && !images && isNews) grid.showEnd();
    if (isNews) showCount();
  };
  activity.addEventListener("change", follow, { signal });
  const mayType = session.reads_text && matchMedia("(hover: hover)").matches;
  if (mayType && images && !document.body.classList.contains("searching")) focusSearchBox();
  const [groups, tabs] = [new Groups(), h("nav.tabs", { "aria-label": "Views" })];
  const sort = button("Sort into classes", sortAll, { symbol: "concept", kind: "quiet.shrinks" });
  const toolbar = h(".toolbar", {}, h(".welcome", {}, count, advice), tabs, sort, gallery.tools);
  return {
    element: h(
      "main.workspace",
      {},
      h(".results", {}, toolbar, gallery.chips, groups.element, grid.element, offline),
    ),
    shortcuts: gallery.shortcuts,
    show({ view, filters }) {
      const { images, indexing } = activity.latest;
      view ??= images < FEWEST_GROUPED || indexing.running ? "all" : "groups";
      const wanted = { groups: groupCount(images) || 1, filters: filters ?? {} };
      const cover = view.startsWith(GROUP) && view.slice(GROUP.length);
      const load = (seen, count, signal) =>
        post("/overview/images", { ...wanted, cover, start: seen.length, count }, signal);
      gallery.setFilters(wanted.filters);
      [groups.element.hidden, grid.element.hidden] = [view !== "groups", view === "groups"];
      if (view === "groups") groups.show(wanted);
      else grid.show(cover ? { ...source, load } : source);
      const tab = ([own, label]) =>
        h(
          "a.tab",
          { href: href({ view: own, filters }), "aria-current": own === view && "page" },
          label,
        );
      fill(tabs, Object.entries({ groups: "Groups", all: "All" }).map(tab));
      showCount();
    },
  };
}
