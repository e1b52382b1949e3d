// Every concept, and the searches that were marked but never named.

import { get, searchPath } from "../api.js";
import { pictureUrl } from "../pictures/picture.js";
import { href } from "../route.js";
import { openExport } from "../search/export.js";
import { deleteConcept, nameSearch } from "../search/naming.js";
import { iconButton, notice } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { number, searchName } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { reporting } from "../ui/toast.js";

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
    h(
      "footer",
      {},
      h("span.muted", {}, `${number(search.yes)} yes · ${number(search.no)} no`),
      action(search.name ? "Rename" : "Name", "rename", () => nameSearch(search, reload)),
      action(
        "Export",
        "download",
        reporting(async () => openExport(await get(searchPath(search.key)))),
      ),
      search.name && action("Delete", "trash", () => deleteConcept(search, reload)),
    ),
  );
}

export async function conceptsPage() {
  const [concepts, unnamed] = [h("section"), h("section")];
  const finder = h("input", {
    type: "search",
    placeholder: "Find a concept",
    "aria-label": "Find a concept",
    oninput: show,
  });
  let searches;

  function show() {
    const wanted = finder.value.trim().toLowerCase();
    const found = searches.filter((search) => searchName(search).toLowerCase().includes(wanted));
    const [named, others] = [found.filter(({ name }) => name), found.filter(({ name }) => !name)];
    const cards = (some) =>
      h(
        ".cards",
        {},
        some.map((search) => card(search, reload)),
      );
    const none = wanted
      ? notice("search", "No concept has such a name")
      : notice(
          "concept",
          "No concepts yet",
          "Search for something, mark a few pictures, and save it under a name.",
        );
    fill(concepts, named.length ? cards(named) : none);
    fill(unnamed, others.length && [h("h2", {}, "Marked, but not named"), cards(others)]);
  }

  async function reload() {
    searches = await get("/searches");
    show();
  }

  await reload();
  document.title = "Concepts · rarefind";
  const page = h(".page", {}, h("header", {}, h("h1", {}, "Concepts"), finder), concepts, unnamed);
  return { element: h("main.scrolls", {}, page) };
}
