// The API's reference, drawn from its OpenAPI spec.

import { first, request, withProof } from "./api.js";
import { h } from "./ui/dom.js";

const spec = await (await first(request(withProof("/openapi.json")))).json();

/** A schema in a few words, with links to the named ones. */
function typeOf(schema = {}) {
  const name = schema.$ref?.split("/").pop();
  const joined = (schemas, separator) =>
    schemas.map((each, index) => [index > 0 && separator, typeOf(each)]);
  if (name) return h("a", { href: `#${name}` }, name);
  if (schema.anyOf) return joined(schema.anyOf, " or ");
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" | ");
  if (schema.prefixItems) return ["[", joined(schema.prefixItems, ", "), "]"];
  if (schema.items) return ["list of ", typeOf(schema.items)];
  if (typeof schema.additionalProperties === "object")
    return ["map to ", typeOf(schema.additionalProperties)];
  return schema.type ?? "any";
}

function row(name, schema, description) {
  const usual =
    schema.default != null &&
    typeof schema.default !== "object" &&
    ` = ${JSON.stringify(schema.default)}`;
  return h(
    "tr",
    {},
    h("th", {}, h("code", {}, name)),
    h("td", {}, typeOf(schema), usual),
    h("td.muted", {}, description),
  );
}

function operation(path, method, { description, parameters = [], requestBody, responses }) {
  const contents = (label, { content = {} } = {}) =>
    Object.entries(content).map(([type, { schema }]) =>
      row(label, type === "application/json" ? schema : { type }),
    );
  const [status, success] = Object.entries(responses).find(([code]) => code.startsWith("2"));
  const inputs = parameters.map((each) => row(each.name, each.schema, each.description));
  return h(
    "section.card",
    {},
    h("h3.route", {}, h("span.method", {}, method.toUpperCase()), " ", h("code", {}, path)),
    h("p", {}, description),
    h("table", {}, inputs, contents("body", requestBody), contents(`→ ${status}`, success)),
  );
}

function model([name, schema]) {
  const rows = Object.entries(schema.properties ?? {}).map(([field, each]) =>
    row(field, each, each.description),
  );
  const about = schema.description && h("p", {}, schema.description);
  return h(
    "section.card",
    { id: name },
    h("h3.route", {}, name),
    about,
    h("table", {}, rows.length ? rows : row("is", schema)),
  );
}

const operations = Object.entries(spec.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, details]) => ({
    tag: details.tags[0],
    element: operation(path, method, details),
  })),
);
const sections = [...new Set(operations.map(({ tag }) => tag))].map((title) => [
  h("h2", {}, title),
  operations.filter(({ tag }) => tag === title).map(({ element }) => element),
]);
document.body.append(
  h(
    "main.page.narrow.reference",
    {},
    h(
      "header",
      {},
      h("h1", {}, "rarefind's HTTP API"),
      h("a", { href: withProof("/openapi.json") }, "openapi.json"),
    ),
    h(
      "p",
      {},
      "Send the token as ",
      h("code", {}, "Authorization: Bearer TOKEN"),
      ". Any route may reply with an ",
      typeOf({ $ref: "Error" }),
      ".",
    ),
    sections,
    h("h2", {}, "Schemas"),
    Object.entries(spec.components.schemas).map(model),
  ),
);
