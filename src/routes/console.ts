export function serveConsole(_request: Request): Response {
  return new Response(null, { status: 501 });
}
