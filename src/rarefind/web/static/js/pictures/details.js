// What is known of one image.

import { url } from "../api.js";
import { clockLink } from "../export/clocks.js";
import { facts } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { moment, number, percent } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { markName } from "./tile.js";

export function details(image, answer) {
  const [path, ...copies] = image.paths;
  const score = image.score?.toFixed(2);
  const download = { href: url("/images/file", { id: image.id }), download: true };
  return [
    facts([
      ["Mark", answer && `${markName(answer.relevant)}${answer.by ? `, by ${answer.by}` : ""}`],
      [
        "Score",
        score && (image.mark === null ? `${score} (${percent(image.probability)} likely)` : score),
      ],
      ["Taken", image.taken && [moment(image.taken), path && clockLink(image)]],
      ["Camera", image.camera],
      ["Size", image.width && `${number(image.width)} × ${number(image.height)}`],
      ...Object.entries(image.metadata),
      ["Path", path],
      ["Copies", copies.length && copies.map((copy) => h("p", {}, copy))],
      ["Id", image.id],
    ]),
    path && h("a.button.plain", download, icon("download"), "Download the original"),
  ];
}
