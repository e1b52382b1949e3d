// Line icons on a grid of 24 by 24.

import { svg } from "./dom.js";

const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  yes: "M5 12.5l4.5 4.5 9.5-10",
  no: "M6 6l12 12M18 6L6 18",
  search: `${circle(10.5, 10.5, 6.5)}M15.5 15.5L20 20`,
  similar: `${circle(10.5, 10.5, 6.5)}M15.5 15.5L20 20M8 10.5h5M10.5 8v5`,
  picture: `M4 5h16v14H4zM4 16l5-5 5 5 2-2 4 4${circle(15.5, 9, 0.8)}`,
  filter: "M4 7h16M7 12h10M10 17h4",
  stack: "M4 9h12v11H4zM8 5h12v11",
  zoom: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5M9.5 9.5h5v5h-5z",
  size: "M4 4h9v9H4zM17 4h3v3h-3zM17 11h3v3h-3zM4 17h3v3H4zM11 17h3v3h-3z",
  undo: "M9 5L4 10l5 5M4 10h10a5 5 0 0 1 0 10h-3",
  refresh: "M19.5 13a7.5 7.5 0 1 1-2-6.2L20 9M20 4v5h-5",
  download: "M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 20h14",
  link: "M9 15l6-6M11 6.5l1.5-1.5a4.5 4.5 0 0 1 6.5 6.5L17.5 13M13 17.5L11.5 19A4.5 4.5 0 0 1 5 12.5L6.5 11",
  trash: "M4 7h16M9 7V4h6v3M6.5 7l1 13h9l1-13",
  rename: "M4 20l1-4.5L16.5 4 20 7.5 8.5 19zM14 6.5l3.5 3.5",
  concept: "M6 4h12v16l-6-4.5L6 20z",
  folder: "M3.5 5.5H10l2 2.5h8.5v11h-17z",
  person: `${circle(12, 8, 3.5)}M5 20a7 6 0 0 1 14 0`,
  theme: `${circle(12, 12, 8)}M12 4v16M12 9l4-2M12 13.5l7-3.5M12 18l7.5-4`,
  keys: "M3 6h18v12H3zM7 10h.01M10.3 10h.01M13.7 10h.01M17 10h.01M8 14.5h8",
  chart: "M5 20V6M10 20v-9M15 20v-5M20 20v-2",
  warning: "M12 4l9 16H3zM12 10v4.5M12 17.3v.01",
  clear: "M6 12h12",
  box: "M4 8V4h4M16 4h4v4M20 16v4h-4M8 20H4v-4M12 9v6M9 12h6",
  add: "M12 5v14M5 12h14",
  up: "M12 19V5M6 11l6-6 6 6",
  upload: "M12 15V4M7.5 8.5L12 4l4.5 4.5M5 20h14",
  file: "M6 3.5h8l4 4v13H6zM14 3.5v4h4",
  previous: "M15 5l-7 7 7 7",
  next: "M9 5l7 7-7 7",
};

export const icon = (name) =>
  svg(
    "svg",
    { class: "icon", viewBox: "0 0 24 24", "aria-hidden": true },
    svg("path", { d: PATHS[name] }),
  );
