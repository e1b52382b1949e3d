// The collection as groups of like pictures. Each has a card of one size, however few it holds.

import { post } from "../api.js";
import { pictureUrl } from "../pictures/picture.js";
import { currentRoute, href } from "../route.js";
import { startSearch } from "../search/start.js";
import { makeClass } from "../sort/dialogs.js";
import { button, failure, spinner } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { counted } from "../ui/format.js";

const SMALL_PICTURES = 3;
const PICTURES_FOR_EACH_GROUP = 4;

export const GROUP = "group ";

export const groupCount = (images) => Math.min(60, Math.ceil(images / PICTURES_FOR_EACH_GROUP));

function card({ images, typical }) {
  const picture = (id) => h("img", { alt: "", loading: "lazy", src: pictureUrl(id) });
  const search = () => startSearch({ like: typical.map((id) => ({ id })) });
  return h(
    "article.like-group",
    {},
    h(
      "a",
      { href: href({ ...currentRoute(), view: GROUP + typical[0] }) },
      typical.slice(0, 1 + SMALL_PICTURES).map(picture),
      h("span.badge", {}, counted(images, "picture")),
    ),
    h(
      "footer",
      {},
      button("Search", search, { symbol: "similar", kind: "quiet" }),
      button("Make a class", () => makeClass(typical), { symbol: "add", kind: "quiet" }),
    ),
  );
}

export class Groups {
  element = h("section.groups", { "aria-label": "Groups" });
  #request;

  async show(wanted) {
    fill(this.element, spinner());
    const request = (this.#request = post("/overview", wanted));
    const content = await request.then(
      (groups) => groups.map(card),
      (error) => failure(error, () => this.show(wanted)),
    );
    if (request === this.#request) fill(this.element, content);
  }
}
