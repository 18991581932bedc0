export { app as default } from "./routes/app.ts";
export { Tenant } from "./tenants/tenant.ts";
export { Thread } from "./threads/thread.ts";
