// Adding, tiling, relinking and dropping folders.

import { activity, indexingSummary } from "../activity.js";
import { post } from "../api.js";
import { openDialog } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { counted, lastName, number } from "../ui/format.js";
import { reporting, toast } from "../ui/toast.js";
import { choosePath } from "./paths.js";

const change = (path, body) => post(`/indexed-folders${path}`, body).finally(() => activity.poll());

export function addFolder() {
  const work = h("p.muted", { role: "status" });
  const showWork = () => fill(work, indexingSummary(activity.latest));
  const dialog = choosePath("Choose a folder of pictures", {
    action: "Add this folder",
    more: h(
      "div",
      {},
      h("p.muted", {}, "The folders inside it are included. Your files are only read."),
      showWork(),
    ),
    submit: (folder) => change("", { folder }),
  });
  activity.addEventListener("change", showWork);
  dialog.addEventListener("close", () => activity.removeEventListener("change", showWork));
}

export const addTiles = reporting(async (folder) => {
  const { pictures, tiles, bytes, effort } = await post("/indexed-folders/tile-cost", { folder });
  const cost = tiles
    ? `So far ${counted(pictures, "picture")} would get any, up to ${number(tiles)} tiles: about ${number(effort)} times as long as indexing them took, and ${(bytes / 1e6).toFixed(1)} MB.`
    : "None of the pictures indexed so far is large enough to need any.";
  const lines = ["Tiles let a search find things that fill only a small part of a picture.", cost];
  openDialog(
    `Add tiles to ${lastName(folder)}`,
    lines.map((line) => h("p", {}, line)),
    {
      action: "Add tiles",
      submit: () => change("", { folder, tiles: true }),
    },
  );
});

export function relinkFolder(folder) {
  choosePath(`Where is ${lastName(folder)} now?`, {
    action: "Relink",
    async submit(to) {
      const { relinked, unconfirmed } = await change("/relink", { folder, to });
      const rest = unconfirmed ? ` ${number(unconfirmed)} more differ or are not there.` : "";
      toast(`Relinked ${counted(relinked, "file")}.${rest}`);
    },
  });
}

export function dropFolder(folder) {
  const meaning =
    "Its pictures leave the searches. No file is deleted and the marks stay, so adding it again undoes this.";
  openDialog(`Drop ${lastName(folder)}?`, h("p", {}, meaning), {
    action: "Drop",
    submit: async () => toast(`Dropped ${counted(await change("/drop", { folder }), "picture")}.`),
  });
}
