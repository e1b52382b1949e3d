// The address holds all that is needed to show the same thing again: #/search/KEY?view=…&filters=…

function parsedFilters(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null; // A link that was cut short still opens its search.
  }
}

/** `filters` is null if the address has none, and a concept then shows its own. */
export function currentRoute() {
  const [path, query] = location.hash.slice(2).split("?");
  const [page, key] = path.split("/");
  const parameters = new URLSearchParams(query);
  return {
    page,
    key,
    view: parameters.get("view"),
    filters: parsedFilters(parameters.get("filters")),
  };
}

export function href({ page = "", key, view, filters }) {
  const query = new URLSearchParams();
  if (view) query.set("view", view);
  if (filters) query.set("filters", JSON.stringify(filters));
  return `#/${page}${key ? `/${key}` : ""}${query.size ? `?${query}` : ""}`;
}

export function go(route) {
  location.hash = href(route);
}
