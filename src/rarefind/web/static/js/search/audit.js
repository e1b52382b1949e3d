// Checking a search by a random sample: starting the audit, and what came of it.

import { download, post, searchPath, url } from "../api.js";
import { currentRoute, go } from "../route.js";
import { button, facts, field } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { number, percent } from "../ui/format.js";
import { reporting } from "../ui/toast.js";
import { outbox } from "./outbox.js";

const told = ({ estimate, low, high }, form) =>
  low === high ? form(estimate) : `${form(estimate)} (${form(low)} to ${form(high)})`;

export class AuditSection {
  element = h("section.audit", { "aria-label": "Audit" });
  #key;
  #do;

  /** `actions` has filters, update and setRecall. */
  constructor(key, actions) {
    [this.#key, this.#do] = [key, actions];
  }

  show(audit) {
    const start = button(audit ? "Audit again" : "Check by an audit", () => this.#start(), {
      kind: audit ? "link" : "plain",
    });
    if (!audit) return fill(this.element, start);
    const { drawn, unanswered, accuracy } = audit;
    const heading = h("header", {}, h("h3", {}, "Audit"), accuracy && start);
    if (!accuracy)
      return fill(
        this.element,
        heading,
        h("p", {}, `${number(drawn - unanswered)} of ${number(drawn)} answered.`),
        button("Go on with the audit", () => this.#open()),
      );
    const query = { filters: JSON.stringify(this.#do.filters()) };
    const report = reporting(() => download(url(searchPath(this.#key, "/audit/report"), query)));
    fill(
      this.element,
      heading,
      facts([
        ["In all", told(accuracy.total, number)],
        ["Precision", told(accuracy.precision, percent)],
        ["Recall", told(accuracy.recall, percent)],
      ]),
      h("p.muted", {}, "With 90% intervals. No sample rules out a match that looks like the rest."),
      button("Download the report", report, { symbol: "download" }),
      button("Set the cutoff by recall", () => this.#chooseRecall()),
    );
  }

  #open() {
    if (currentRoute().view === "audit") this.#do.update();
    else go({ ...currentRoute(), view: "audit" });
  }

  #start() {
    const size = h("input", { type: "number", min: 1, max: 10000, value: 100, required: true });
    const about =
      "Answer every picture of a random sample, from above and below the cutoff. You get the " +
      "number of pictures that show it, and the precision and recall of the matches.";
    openDialog("Check by an audit", [h("p", {}, about), field("Pictures to draw", size)], {
      action: "Draw",
      submit: async () => {
        await outbox.settle();
        const body = { count: size.valueAsNumber, filters: this.#do.filters() };
        await post(searchPath(this.#key, "/audit"), body);
        this.#open();
      },
    });
  }

  #chooseRecall() {
    const share = h("input", { type: "number", min: 1, max: 100, value: 95, required: true });
    const about = h("p.muted", {}, "A higher share also takes in more wrong pictures.");
    openDialog("Set the cutoff by recall", [field("Share to find, in %", share), about], {
      action: "Set",
      submit: () => this.#do.setRecall(share.valueAsNumber / 100),
    });
  }
}
