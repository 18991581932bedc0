import { chat } from "./chat/index.ts";
import type { Dialect, DialectName } from "./dialect.ts";
import { messages } from "./messages/index.ts";
import { responses } from "./responses/index.ts";

export const DIALECTS: Record<DialectName, Dialect> = { chat, responses, messages };
