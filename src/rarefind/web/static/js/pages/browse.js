// The first page: the collection's pictures as they arrive, and how to begin.

import { activity, indexingSummary } from "../activity.js";
import { post } from "../api.js";
import { Gallery } from "../pictures/gallery.js";
import { choosePictures, focusSearchBox } from "../search/box.js";
import { session } from "../session.js";
import { button, notice } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { counted } from "../ui/format.js";

export function emptyCollection() {
  const { indexing } = activity.latest;
  if (indexing.error) return notice("warning", "Indexing stopped", indexing.error);
  if (indexing.running) {
    const reason = "The first run downloads the model, which can take some minutes.";
    return notice(
      "picture",
      indexingSummary(indexing),
      "Pictures appear here as they are indexed.",
      reason,
    );
  }
  const command = h("code", {}, "rarefind serve ~/Pictures");
  const skipped = h("a", { href: "#/collection" }, "See whether files were skipped");
  return notice(
    "folder",
    "No pictures yet",
    ["Name a folder when you start the server: ", command],
    skipped,
  );
}

export function browsePage(route, signal) {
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
    empty: () =>
      activity.latest.images
        ? notice("filter", "No picture passes these filters")
        : emptyCollection(),
  };
  let images = activity.latest.images;
  const follow = () => {
    if (grid.isExhausted && activity.latest.images !== images) {
      images = activity.latest.images;
      grid.extend();
    } else if (grid.isExhausted && !images) grid.showEnd();
    fill(count, counted(activity.latest.images, "picture"));
  };
  activity.addEventListener("change", follow, { signal });
  follow();
  if (session.reads_text && matchMedia("(hover: hover)").matches) focusSearchBox();
  const toolbar = h(".toolbar", {}, h(".welcome", {}, count, advice), gallery.tools);
  return {
    element: h("main.workspace", {}, h(".results", {}, toolbar, gallery.chips, grid.element)),
    shortcuts: gallery.shortcuts,
    show({ filters }) {
      gallery.setFilters(filters ?? {});
      grid.show(source);
    },
  };
}
