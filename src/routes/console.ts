import { files } from "../../dist/console.js";
import { Refusal } from "../base/errors.ts";

const TYPES: Record<string, string> = { js: "text/javascript", css: "text/css", svg: "image/svg+xml" };

/** Trusted Types with no policy: the browser refuses to read any string as markup or code. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join("; ");

function pathOf(extension: string): string {
  return `/console/${Object.keys(files).find((name) => name.endsWith(extension))}`;
}

const PAGE = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Foldgate</title>
<link rel="icon" href="${pathOf(".svg")}">
<link rel="stylesheet" href="${pathOf(".css")}">
<script type="module" src="${pathOf(".js")}"></script>
<body><noscript>The Foldgate console needs JavaScript.</noscript></body>
</html>`;

function reply(text: string, type: string, caching: string): Response {
  const headers = {
    "content-type": `${type}; charset=utf-8`,
    "cache-control": caching,
    "content-security-policy": POLICY,
    "cross-origin-opener-policy": "same-origin",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
  };
  return new Response(text, { headers });
}

export function serveConsole(request: Request): Response {
  const name = new URL(request.url).pathname.replace(/^.*?\/console\/*/, "");
  if (name === "") return reply(PAGE, "text/html", "no-store");
  const type = TYPES[name.split(".")[1] ?? ""];
  const text = files[name];
  if (!type || !text) throw new Refusal(404, "unknown_route", "The console has no such file. Reload /console.");
  return reply(text, type, "public, max-age=31536000, immutable");
}
