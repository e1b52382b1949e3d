// Every concept, the searches that were marked but never named, and those that were deleted.

import { activity } from "../activity.js";
import { get, searchPath } from "../api.js";
import { pictureUrl } from "../pictures/picture.js";
import { href } from "../route.js";
import { openExport } from "../search/export.js";
import { deleteConcept, nameSearch, restoreConcept } from "../search/naming.js";
import { countNew } from "../search/news.js";
import { button, iconButton, notice } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { number, searchName } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { reporting } from "../ui/toast.js";

const CARDS_AT_ONCE = 48;

function card(search, reload) {
  const name = searchName(search);
  const cover = (id) =>
    h("img", {
      alt: "",
      loading: "lazy",
      src: pictureUrl(id),
      onerror: ({ target }) => target.remove(),
    });
  const action = (verb, symbol, onclick) => iconButton(`${verb} ${name}`, onclick, { symbol });
  return h(
    "article.card.concept",
    {},
    h(
      "a",
      { href: href({ page: "search", key: search.key }) },
      h(".covers", {}, icon("concept"), search.covers.map(cover)),
      h("h3", {}, name),
    ),
    search.name &&
      !search.deleted &&
      h("a.news", {
        hidden: true,
        href: href({ page: "search", key: search.key, view: "new" }),
        "data-key": search.key,
      }),
    h(
      "footer",
      {},
      h("span.muted", {}, `${number(search.yes)} yes · ${number(search.no)} no`),
      search.deleted
        ? action("Bring back", "undo", () => restoreConcept(search, reload))
        : [
            action(search.name ? "Rename" : "Name", "rename", () => nameSearch(search, reload)),
            action(
              "Export",
              "download",
              reporting(async () => openExport(await get(searchPath(search.key)))),
            ),
            action("Delete", "trash", () => deleteConcept(search, reload)),
          ],
    ),
  );
}

/** An imported log can bring thousands. */
function cards(searches, reload, onMore) {
  const list = h(".cards");
  const showMore = () => {
    const next = searches.slice(list.children.length, list.children.length + CARDS_AT_ONCE);
    list.append(...next.map((search) => card(search, reload)));
    more.hidden = list.children.length === searches.length;
  };
  const more = button("Show more", () => (showMore(), onMore?.()), { kind: "plain.more" });
  showMore();
  return [list, more];
}

export async function conceptsPage(route, signal) {
  const [concepts, unnamed, deleted] = [h("section"), h("section"), h("section")];
  const finder = h("input", {
    type: "search",
    placeholder: "Find a concept",
    "aria-label": "Find a concept",
    oninput: show,
  });
  let searches, isDue, isCounting;

  function show() {
    const wanted = finder.value.trim().toLowerCase();
    const found = searches.filter((search) => searchName(search).toLowerCase().includes(wanted));
    const groups = Object.groupBy(found, (each) =>
      each.deleted ? "gone" : each.name ? "named" : "others",
    );
    const { named, others, gone } = groups;
    const none = wanted
      ? notice("search", "No concept has such a name")
      : notice(
          "concept",
          "No concepts yet",
          "Search for something, mark a few pictures, and save it under a name.",
        );
    fill(concepts, named ? cards(named, reload, showNews) : none);
    fill(unnamed, others && [h("h2", {}, "Marked, but not named"), cards(others, reload)]);
    fill(deleted, gone && [h("h2", {}, "Deleted"), cards(gone, reload)]);
    showNews();
  }

  /** One at a time, since the server may have to fit each concept. */
  async function showNews() {
    isDue = true;
    if (isCounting) return;
    isCounting = true;
    while (isDue) {
      isDue = false;
      for (const link of concepts.querySelectorAll(".news")) {
        if (signal.aborted || !concepts.contains(link)) break;
        const count = await countNew(link.dataset.key);
        fill(link, `${number(count)} new`).hidden = !count;
      }
    }
    isCounting = false;
  }

  async function reload() {
    const before = JSON.stringify(searches);
    searches = await get("/searches", { deleted: true });
    if (JSON.stringify(searches) !== before) show();
  }

  await reload();
  let shown = activity.latest;
  const follow = async () => {
    const [before, now] = [shown, (shown = activity.latest)];
    if (now.concepts !== before.concepts) await reload();
    // Close-ups come at the end of a run, and change the matches.
    if (now.images !== before.images || before.indexing.running > now.indexing.running) showNews();
  };
  activity.addEventListener("change", reporting(follow), { signal });
  document.title = "Concepts · rarefind";
  const all = button("Export all", () => openExport(null), { symbol: "download" });
  const detections = button("Detections", () => openExport(null, { kind: "detections" }));
  const buttons = h(".buttons", {}, finder, detections, all);
  const header = h("header", {}, h("h1", {}, "Concepts"), buttons);
  const page = h(".page", {}, header, concepts, unnamed, deleted);
  return { element: h("main.scrolls", {}, page) };
}
