// Numbers, dates and paths as people read them.

export const number = (value) => Math.round(value).toLocaleString("en");

export const counted = (count, noun, plural = `${noun}s`) =>
  `${number(count)} ${count === 1 ? noun : plural}`;

export const percent = (fraction) => `${Math.round(100 * fraction)}%`;

export const moment = (iso) =>
  new Date(iso).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

export const lastName = (path) => path.split(/[/\\]/).findLast(Boolean) ?? path;

export const imageName = (image) => (image.paths.length ? lastName(image.paths[0]) : image.id);

export const searchName = (search) =>
  search.name ?? search.latest_name ?? search.text ?? "Search by example";

export function duration(seconds) {
  if (seconds < 60) return "under a minute";
  return seconds < 5400 ? `about ${number(seconds / 60)} min` : `about ${number(seconds / 3600)} h`;
}

export const undoMessage = (ids) =>
  ids.length ? `Took back ${counted(ids.length, "mark")}.` : "Nothing was taken back.";
