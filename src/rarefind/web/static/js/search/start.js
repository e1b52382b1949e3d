// Starting a search. The filters in force carry over to it.

import { get, post } from "../api.js";
import { currentRoute, go } from "../route.js";
import { session } from "../session.js";
import { counted } from "../ui/format.js";
import { reporting, toast } from "../ui/toast.js";

let latest;
let ownFilters;

/** The open search's own filters, which are in force while the address has none. */
export const carryFilters = (filters) => (ownFilters = filters);

function base64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = () => reject(new Error(`${file.name} cannot be read. Is it a folder?`));
    reader.readAsDataURL(file);
  });
}

/** `like` holds examples as the API takes them, and `files` pictures to upload.
 * A text alone leads back to the work that was done on it, unless `isAfresh`. */
export const startSearch = reporting(
  async ({ text = null, like = [], files = [], isAfresh = false }) => {
    if (files.reduce((sum, file) => sum + file.size, 0) > session.upload_bytes) {
      throw new Error(`Pictures to search for may hold ${session.upload_bytes / 1e6} MB at most.`);
    }
    latest?.abort();
    const own = (latest = new AbortController());
    document.body.classList.add("searching");
    try {
      const { filters } = currentRoute();
      const mayResume = !(isAfresh || like.length || files.length);
      const [earlier] = mayResume ? await get("/searches", { text }) : [];
      own.signal.throwIfAborted();
      if (earlier) {
        go({ page: "search", key: earlier.key, filters });
        const afresh = () => startSearch({ text, isAfresh: true });
        const marks = counted(earlier.yes + earlier.no, "mark");
        return toast(`This is the earlier search for that, with its ${marks}.`, {
          offer: ["Start afresh", afresh],
        });
      }
      const uploads = await Promise.all(
        files.map(async (file) => ({ picture: await base64(file) })),
      );
      const query = { text, like: [...like, ...uploads], filters: filters ? {} : ownFilters };
      go({ page: "search", key: (await post("/searches", query, own.signal)).key, filters });
    } finally {
      if (own === latest) document.body.classList.remove("searching");
    }
  },
);

export const searchLike = (image, box = null) => startSearch({ like: [{ id: image.id, box }] });
