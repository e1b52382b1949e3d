// Starting a search. The filters in force carry over to it.

import { post } from "../api.js";
import { currentRoute, go } from "../route.js";
import { session } from "../session.js";
import { reporting } from "../ui/toast.js";

let latest;

function base64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = () => reject(new Error(`${file.name} cannot be read. Is it a folder?`));
    reader.readAsDataURL(file);
  });
}

/** `like` holds examples as the API takes them, and `files` pictures to upload. */
export const startSearch = reporting(async ({ text = null, like = [], files = [] }) => {
  if (files.reduce((sum, file) => sum + file.size, 0) > session.upload_bytes) {
    throw new Error(`Pictures to search for may hold ${session.upload_bytes / 1e6} MB at most.`);
  }
  latest?.abort();
  const own = (latest = new AbortController());
  document.body.classList.add("searching");
  try {
    const uploads = await Promise.all(files.map(async (file) => ({ picture: await base64(file) })));
    const { key } = await post("/searches", { text, like: [...like, ...uploads] }, own.signal);
    go({ page: "search", key, filters: currentRoute().filters });
  } finally {
    if (own === latest) document.body.classList.remove("searching");
  }
});

export const searchLike = (image, box = null) => startSearch({ like: [{ id: image.id, box }] });
