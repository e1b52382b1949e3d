// The panel beside the results: what is sought, how far the search has got, and what to do with it.

import { searchPath, url } from "../api.js";
import { pictureUrl } from "../pictures/picture.js";
import { button, iconButton, statistic } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { counted, number, searchName } from "../ui/format.js";
import { toast } from "../ui/toast.js";
import { AuditSection } from "./audit.js";
import { Histogram } from "./histogram.js";

const EXAMPLES_SHOWN = 4;

async function share() {
  try {
    await navigator.clipboard.writeText(location.href);
    toast("Link copied. Whoever opens it needs the token too.");
  } catch {
    // Browsers offer no clipboard to a page that comes from another machine unencrypted.
    const link = h("input", { value: location.href, readonly: true, "aria-label": "Link" });
    openDialog("Share this search", [
      link,
      h("p.muted", {}, "Whoever opens it needs the token too."),
    ]);
    link.select();
  }
}

function examplePictures({ key, examples }) {
  const source = ({ id, has_preview: hasPreview }, index) =>
    hasPreview ? url(searchPath(key, `/examples/${index}`)) : id && pictureUrl(id);
  const picture = (src) =>
    h("img", { src, alt: "Example", onerror: ({ target }) => target.remove() });
  return examples.map(source).filter(Boolean).slice(0, EXAMPLES_SHOWN).map(picture);
}

export class Panel {
  #query = h("section.query");
  #counts = h("section.counts", { "aria-label": "Progress" });
  #actions = h("section.actions");
  #automatic;
  #histogram;
  #audit;
  #do;

  /** `actions` has name, remove, export and setCutoff, and those of an audit. */
  constructor(key, actions) {
    this.#audit = new AuditSection(key, actions);
    this.#do = actions;
    this.#histogram = new Histogram(actions.setCutoff);
    this.#automatic = button("Automatic", () => actions.setCutoff(null), {
      kind: "link",
      hidden: true,
    });
    this.element = h(
      "aside.panel",
      { "aria-label": "This search" },
      iconButton("Close the panel", () => this.toggle(), { symbol: "no", kind: "quiet.close" }),
      this.#query,
      this.#actions,
      this.#counts,
      this.#audit.element,
      h(
        "section",
        {},
        h("header", {}, h("h3", {}, "Scores"), this.#automatic),
        this.#histogram.element,
      ),
    );
  }

  /** On a narrow screen it is a drawer. */
  toggle() {
    this.element.classList.toggle("open");
  }

  showSearch(search) {
    const kind = search.name ? "Concept" : search.deleted ? "Deleted" : "Search";
    const examples = examplePictures(search);
    fill(
      this.#query,
      h("h3", {}, kind),
      h("h1", { title: searchName(search) }, searchName(search)),
      search.name &&
        search.text &&
        search.text !== search.name &&
        h("p.muted", {}, `“${search.text}”`),
      examples.length && h(".examples", {}, examples),
    );
    fill(
      this.#actions,
      !search.name &&
        button("Save as a concept", this.#do.name, {
          symbol: "concept",
          kind: "primary.wide",
          key: "S",
        }),
      button("Export", this.#do.export, { symbol: "download" }),
      button("Copy link", share, { symbol: "link" }),
      search.name && button("Rename", this.#do.name, { symbol: "rename" }),
      search.name && button("Delete", this.#do.remove, { symbol: "trash" }),
    );
  }

  revertCutoff() {
    this.#histogram.show();
  }

  showProgress({ marked, remaining, histogram, cutoff_is_chosen: isChosen, audit }) {
    const { estimate, low, high, state, done, advice } = remaining;
    const hasCount = ["searching", "all found"].includes(state);
    const range = low === high ? number(low) : `${number(low)} to ${number(high)}`;
    fill(
      this.#counts,
      h(
        ".pair",
        {},
        statistic(
          number(marked.yes),
          marked.events < marked.yes ? `found, in ${counted(marked.events, "event")}` : "found",
        ),
        hasCount && statistic(`≈ ${number(estimate)}`, "remaining"),
      ),
      hasCount && [
        h("progress", {
          value: marked.yes / (marked.yes + estimate || 1),
          "aria-label": "Share found",
        }),
        h("p.muted", {}, `Likely ${range} more to find.`),
      ],
      h(done ? "p.verdict" : "p", { role: "status" }, advice),
    );
    this.#audit.show(audit);
    this.#automatic.hidden = !isChosen;
    this.#histogram.show(histogram);
  }
}
